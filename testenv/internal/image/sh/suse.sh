# openSUSE Leap, with zypper.
os_release opensuse-leap 'suse opensuse' 15.6 'openSUSE Leap'
mkdir -p /etc/zypp/repos.d
demo_repository >/etc/zypp/repos.d/demo.repo
secure_path /usr/sbin:/usr/bin:/sbin:/bin
rename_unit cronie cron
zypper -qn refresh
