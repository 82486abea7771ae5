package image

import (
	"embed"
	"maps"
)

// The distros other than Debian 12 are built in steps: a bootstrap, layers of
// packages, and last the settings. So they share what is costly, and a change
// of settings takes seconds.

//go:embed sh
var scripts embed.FS

const buildBootstrap = `
mmdebstrap --quiet --mode=root --variant=minbase --include="$4" --skip=cleanup/apt/lists \
	--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*.gz' \
	--dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-include=/usr/share/locale/de/*' \
	--dpkgopt='path-include=/usr/share/locale/locale.alias' --dpkgopt=force-unsafe-io \
	--aptopt='Acquire::Languages "none"' "$3" "$1/tree" "deb $2 $3 main"`

// bootstrap is a minimal Debian with more packages.
func bootstrap(release, packages string) layer {
	return layer{name: release, release: release, packages: packages, build: buildBootstrap, recipe: files{"release": release}}
}

// unstable is bootstrap for sid, whose index expires within a week. Whether a mirror
// that lags is accepted is left to the setting of this machine's own apt.
func unstable(packages string) layer {
	l := bootstrap("sid", packages)
	l.build += ` --aptopt="$(apt-config dump Acquire::Check-Valid-Until | grep . || echo 'Acquire::Check-Valid-Until "true"')"`
	return l
}

const mountRoot = `
cd "$1"
mkdir tree work root
mount -t overlay overlay -o "lowerdir=$5,upperdir=tree,workdir=work" root
mkdir -p root/proc root/dev root/tmp
mount -t proc -o ro proc root/proc
mount -t tmpfs tmpfs root/tmp
mount -t tmpfs -o mode=755 tmpfs root/dev
for device in null zero random urandom; do cp -a "/dev/$device" root/dev; done
ln -s /proc/self/fd root/dev/fd
cp -R recipe root/tmp/recipe`

const buildInstall = mountRoot + `
rm -f root/etc/resolv.conf
cp -L /etc/resolv.conf /etc/hosts root/etc
chroot root sh /tmp/recipe/script $4`

// install adds Debian packages.
func install(name, packages string) layer {
	return layer{name: name, packages: packages, build: buildInstall, recipe: files{"script": script("install")}}
}

const buildExport = buildInstall + `
mv root/export exported
umount -R root
rm -r tree
mv exported tree`

// export is what the named script puts in /export. It needs none of the layers below to run.
func export(name string) layer {
	return layer{name: name, build: buildExport, recipe: files{"script": script(name)}, standalone: true}
}

const buildConfigure = mountRoot + `
unshare --net chroot root sh -ec 'ip link set lo up; sh -eu /tmp/recipe/script'`

// configure runs the named scripts as one, with no network but a loopback of its own.
func configure(name string, recipe files, steps ...string) layer {
	recipe = maps.Clone(recipe)
	for _, step := range steps {
		recipe["script"] += script(step)
	}
	return layer{name: name, build: buildConfigure, recipe: recipe}
}

// kernels installs a real kernel, and fetches a newer one.
func kernels() layer {
	return layer{name: "kernels", build: buildInstall, recipe: files{"script": script("kernels")}}
}

const buildDisk = mountRoot + `
mount --bind root root/mnt
chroot root setfiles -F -r /mnt /etc/selinux/default/contexts/files/file_contexts /mnt
mkdir image
chroot root mke2fs -q -t ext4 -O ^orphan_file -d /mnt /tmp/disk 2G
cp --sparse=always root/tmp/disk image
umount -R root
rm -r tree
mv image tree`

// labelledDisk is the layers below as one file system in a file, with the labels of their SELinux policy.
func labelledDisk() layer {
	return layer{name: "disk", build: buildDisk, recipe: files{"script": ""}, standalone: true}
}

func script(name string) string {
	text, err := scripts.ReadFile("sh/" + name + ".sh")
	if err != nil {
		panic(err) // the names are constants
	}
	return string(text)
}
