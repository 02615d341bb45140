#!/busybox sh
# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=dash
# The guest's first process. The kernel's command line gives it BUILD, SOURCE and a script to run.
for module in /*.ko; do
	/busybox insmod "$module"
done
/busybox mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
/busybox mount -t proc proc /host/proc
/busybox mount -t sysfs sysfs /host/sys
/busybox mount -t securityfs securityfs /host/sys/kernel/security
/busybox mount -t devtmpfs dev /host/dev
/busybox mount -t tmpfs run /host/run
/busybox ln -s /proc/self/fd /host/dev/fd
export PATH=/usr/sbin:/usr/bin:/sbin:/bin TMPDIR=/run HOME=/run
# shellcheck disable=SC2016
exec /busybox switch_root /host /bin/bash -c '"$0"; echo "exit status $?"; busybox poweroff -f' "$1"
