# shellcheck shell=bash disable=SC2154 # scripts/kernel sets top, work, share and jobs
# Builds what a guest needs. $share is the folder that the guest sees as /rig. The kernel's packages
# are only unpacked: nothing is installed into, or loaded by, this machine's kernel.

kernel=$work/linux${KERNEL:+-$KERNEL}
released_commit=77bdcf4

# quietly NAME COMMAND...: shows what it printed only if it fails.
quietly() {
	"${@:2}" >"$work/$1.log" 2>&1 || { tail -n 40 "$work/$1.log" >&2 && false; }
}

# dependencies PACKAGE PATTERN
dependencies() {
	apt-cache depends "$1" | awk -v wanted="$2" '$1 == "Depends:" && $2 ~ wanted { print $2 }'
}

download_kernel() {
	local flavour=${KERNEL:+$KERNEL-}amd64 headers
	headers=$(dependencies "linux-headers-$flavour" ^linux-headers) &&
		dependencies "linux-image-$flavour" ^linux-image |
		cat - <(dependencies "$headers" 'common$|^linux-kbuild') |
			(cd "$kernel/debs" && xargs apt-get -qq download busybox-static "$headers")
}

unpack_kernel() {
	local deb unused=(drivers/{net,gpu,media,scsi,usb,staging,iio} sound)
	rm -rf "$kernel"
	mkdir -p "$kernel"/{debs,usr/lib}
	ln -s usr/lib "$kernel/lib"
	download_kernel 2>/dev/null || { as_root apt-get update -qq && download_kernel; }
	for deb in "$kernel"/debs/*.deb; do
		dpkg --fsys-tarfile "$deb" |
			tar -x --keep-directory-symlink -C "$kernel" "${unused[@]/#/--exclude=*/kernel/}"
	done
	rm -r "$kernel/debs"
	# The headers' Makefile names its other half by an absolute path.
	sed -i -E "s#(include |^KBUILD_OUTPUT *= *)/usr/src#\\1$kernel/usr/src#" \
		"$kernel"/usr/src/linux-headers-*amd64/Makefile
	touch "$kernel/unpacked"
}

build_module() {
	local built=$kernel/module/vhca.ko installed=$kernel/lib/modules/$release/vhca.ko
	mkdir -p "$kernel/module"
	cp -p tests/kernel/module/* "$kernel/module"
	quietly module make -j"$jobs" -C "$kernel/usr/src/linux-headers-$release" M="$kernel/module" \
		IBSM_SOURCE="$top" CONFIG_DEBUG_INFO_BTF_MODULES= modules
	[[ $built -nt $installed ]] || return 0
	strip -g -o "$installed" "$built"
	depmod -b "$kernel" "$release"
}

build_initrd() {
	local folder=$kernel/initrd.d module count=10
	rm -rf "$folder"
	mkdir -p "$folder"/{bin,modules}
	cp "$kernel/bin/busybox" "$folder/bin"
	install tests/kernel/guest/init "$folder"
	for module in $(modprobe -d "$kernel" -S "$release" -a --show-depends virtio_pci virtio_blk \
		9pnet_virtio 9p overlay crc32c_generic ext4 |
		awk '$1 == "insmod" && !seen[$2]++ && !/intel/ { print $2 }'); do
		xz -dcf "$module" >"$folder/modules/$count.ko"
		count=$((count + 1))
	done
	(cd "$folder" && find . | cpio --quiet -o -H newc -R 0:0) >"$kernel/initrd"
}

# build_package FOLDER NAME: makes $share/NAME.deb from the sources there, and removes them.
build_package() {
	echo "Building $2.deb"
	quietly "$2" env -C "$1" DEB_BUILD_OPTIONS='nocheck noautodbgsym' DEB_CFLAGS_STRIP=-g \
		dpkg-buildpackage --build=binary --no-sign --no-pre-clean --jobs="$jobs" -Zgzip -z1
	mv "$1"/../ibsm_*.deb "$share/$2.deb"
	rm -r "$1"/../ibsm_* "$1"
}

build_present_package() {
	local digest
	configure_tree build
	quietly distdir make_in build distdir distdir="$work/present"
	digest=$(cd "$work/present" && find . -type f ! -path './tests/*' ! -path './docs/*' \
		! -path './scripts/*' ! -name '*.md' ! -name Makefile.in -print0 | sort -z | xargs -0 cat | sha256sum)
	[[ ! -e $share/ibsm.deb || $(cat "$work/digest" 2>/dev/null) != "$digest" ]] || return 0
	build_package "$work/present" ibsm
	rm -rf "$share/unpacked"
	dpkg-deb --extract "$share/ibsm.deb" "$share/unpacked"
	echo "$digest" >"$work/digest"
}

build_released_package() {
	[[ ! -e $share/released.deb ]] || return 0
	rm -rf "$work/released"
	git archive --prefix=released/ "$released_commit" | tar -x -C "$work"
	build_package "$work/released" released
}

# Of the last commit, built as docs/install.md says, so that the guest has only to install it.
build_clone() {
	local clone=$share/clone
	[[ $(cat "$clone/built" 2>/dev/null) != "$(git rev-parse HEAD)" ]] || return 0
	echo "Building a clone"
	rm -rf "$clone"
	git clone -q . "$clone"
	quietly clone env -C "$clone" sh -c "autoreconf -i && ./configure --prefix=/usr/local && make -j$jobs"
	git rev-parse HEAD >"$clone/built"
}

# The guest's /usr is this machine's, so dpkg is told of the packages that ibsm depends on.
list_packages() {
	local fields='' field
	for field in Package Status Version Architecture Maintainer Multi-Arch; do
		fields+="$field: \${$field}\n"
	done
	dpkg-deb --field "$share/ibsm.deb" Depends | tr ',|' '\n' | awk '{ print $1 }' | sort -u |
		xargs dpkg-query -W -f "${fields}Description: in /usr\n\n" | grep -vx 'Multi-Arch: '
}

# What a new disk starts with: a machine on which nothing is prepared for ibsm.
build_root() {
	local root=$share/root name
	rm -rf "$root"
	mkdir -p "$root"/{dev,proc,root,run,sys,tmp,etc/{alternatives,systemd/system/multi-user.target.wants}}
	mkdir -p "$root"/var/{cache,log,tmp,lib/dpkg/{info,updates,triggers}}
	for name in bin sbin lib lib64; do
		ln -s "usr/$name" "$root/$name"
	done
	ln -s /run "$root/var/run"
	ln -s "$(realpath /usr/bin/awk)" "$root/etc/alternatives/awk"
	cp -L /etc/{ld.so.cache,os-release} tests/kernel/guest/{passwd,group} "$root/etc"
	# With an ID, systemd does not take this for a first boot, at which it would enable every unit.
	printf '%032d\n' 1 >"$root/etc/machine-id"
	cp tests/kernel/guest/scenario.service "$root/etc/systemd/system"
	ln -s ../scenario.service "$root/etc/systemd/system/multi-user.target.wants"
	for name in getty.target systemd-{logind,sysusers,tmpfiles-setup,tmpfiles-setup-dev,binfmt}.service; do
		ln -s /dev/null "$root/etc/systemd/system/$name"
	done
	list_packages >"$root/var/lib/dpkg/status"
	awk '$1 == "Package:" { print $2 }' "$root/var/lib/dpkg/status" |
		while read -r name; do : >"$root/var/lib/dpkg/info/$name.list"; done
}

build_tools() {
	local file
	rm -rf "${share:?}"/{bin,tests}
	mkdir "$share"/{bin,tests}
	cp -r tests/{kernel,support} "$share/tests"
	cp "$kernel/bin/busybox" "$share/bin"
	ln -s busybox "$share/bin/ping"
	# The lab stays the present one, whichever package a scenario installs.
	ln -s ../unpacked/usr/bin/ibsm-lab "$share/bin"
	for file in tests/kernel/probes/*.c; do
		gcc -std=c11 -D_GNU_SOURCE -O2 -Wall -Wextra -Wconversion -Werror "$file" \
			-o "$share/bin/$(basename "$file" .c)" -libumad
	done
}

build_rig() {
	[[ $(uname -m) == x86_64 ]] || { echo "The guest needs an x86-64 machine's /usr." >&2 && false; }
	[[ -e $kernel/unpacked ]] || unpack_kernel
	release=$(ls "$kernel/lib/modules")
	build_module
	build_initrd
	build_present_package
	build_root
	build_tools
}
