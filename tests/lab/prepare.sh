#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# prepare.sh DIR: unpacks Debian's kernel there, builds siw for it, and makes an initramfs that
# mounts the host's root. Nothing is installed on the host.
set -eu -o pipefail
PATH=$PATH:/usr/sbin:/sbin
here=$(realpath "${0%/*}")
rm -rf "$1"
mkdir -p "$1"
cd "$1"

depends() {
	apt-cache depends "$1" | awk -v pattern="$2" '$1 == "Depends:" && $2 ~ pattern { print $2 }'
}

unpack() {
	apt-get -qq -o APT::Sandbox::User=root download "$@"
	for package in ./*.deb; do
		dpkg -x "$package" root
		rm "$package"
	done
}

# Debian leaves siw out, and it builds by itself against the headers.
build_siw() {
	local headers=linux-headers-$version series

	series=$(cut -d. -f1,2 <<<"$version")
	# shellcheck disable=SC2046
	unpack "$headers" $(depends "$headers" 'common|kbuild') "linux-source-$series"
	mkdir siw
	tar -xf root/usr/src/linux-source-*.tar.xz -C siw --strip-components 5 \
		"linux-source-$series/drivers/infiniband/sw/siw"
	sed -i "s|include /usr/src|include $PWD/root/usr/src|" "root/usr/src/$headers/Makefile"
	make -s -j "$(nproc)" -C "root/usr/src/$headers" "M=$PWD/siw" CONFIG_RDMA_SIW=m \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules
	cp siw/siw.ko "root/lib/modules/$version/kernel"
	rm -r siw root/usr/src
}

unset MAKEFLAGS MFLAGS MAKELEVEL CFLAGS LDFLAGS
# 6.12 is the one that stamps packets with the uptime.
image=$({ depends linux-image-6.12-amd64 linux-image || true; depends linux-image-amd64 linux-image; } | sed -n 1p)
version=${image#linux-image-}
unpack "$image"
[ -d root/lib ] || ln -s usr/lib root/lib
compgen -G "root/lib/modules/$version/kernel/drivers/infiniband/sw/siw/*" >/dev/null || build_siw
depmod -b root "$version"

mkdir -p initramfs/host
cp "$(command -v busybox)" initramfs
cp "$here/init.sh" initramfs/init
modprobe -d root -S "$version" -a --show-depends virtio_pci 9pnet_virtio 9p |
	awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | {
	number=10
	while read -r module; do
		xz -dcf "$module" >"initramfs/$number.ko"
		number=$((number + 1))
	done
}
(cd initramfs && find . | cpio --quiet -o -H newc) >initrd
rm -r initramfs
ln -s "root/boot/vmlinuz-$version" vmlinuz
