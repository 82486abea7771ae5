# What Rocky and Fedora have in common.
mkdir -p /etc/yum.repos.d /etc/dnf/vars
demo_repository >/etc/yum.repos.d/demo.repo
secure_path /sbin:/bin:/usr/sbin:/usr/bin
rename_unit cronie crond
echo 'CREATE_HOME yes' >>/etc/login.defs
ln -s useradd /usr/sbin/adduser
