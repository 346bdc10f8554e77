# shellcheck shell=bash disable=SC2034
# What the scripts here share: Debian's packages, and build trees. It moves to the top of the tree.

set -eu -o pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
top=$PWD
PATH=$PATH:/usr/sbin:/sbin

build_packages=(autoconf automake gcc libc6-dev make pkgconf libcmocka-dev libcsv-dev libevent-dev
	libibmad-dev libibumad-dev libjansson-dev libsodium-dev libsystemd-dev libunistring-dev
	libssl-dev uthash-dev)
# The stock tools are the tests' outside witnesses.
witness_packages=(chromium curl git graphviz ibsim-utils ibutils infiniband-diags jq opensm procps
	openssl iproute2 prometheus python3 slurm-client slurmctld slurmd systemd time tshark)
# For the guest with a real kernel, which sees this machine's /usr.
kernel_packages=(build-essential cpio dbus debhelper e2fsprogs git infiniband-diags iproute2 jq kmod
	libelf1 opensm procps qemu-system-x86 systemd xz-utils)

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
	dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null
}

# install_packages PACKAGE...
install_packages() {
	local package missing=() services=() held=() status=0
	if ! command -v apt-get >/dev/null; then
		echo "This is not Debian. Whatever these packages hold must be installed: $*" >&2
		return
	fi
	for package; do
		is_installed "$package" || missing+=("$package")
	done
	((${#missing[@]})) || return 0

	# Debian starts what it installs, and OpenSM would then manage this host's real fabric.
	for package in "${missing[@]}"; do
		[[ ! $package =~ ^(opensm|prometheus|slurmctld|slurmd)$ ]] || services+=("$package")
	done
	[[ ! -d /run/systemd/system ]] || held=("${services[@]}")
	echo "Installing ${missing[*]}"
	as_root apt-get update -qq
	((${#held[@]} == 0)) || as_root systemctl mask -q --runtime "${held[@]}"
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
		"${missing[@]}" >/dev/null || status=$?
	((${#held[@]} == 0)) || as_root systemctl unmask -q --runtime "${held[@]}"
	((${#services[@]} == 0)) || as_root systemctl disable -q "${services[@]}" || true
	return "$status"
}

# configure_tree FOLDER [OPTION...]: keeps a tree that has these options, and starts any other anew.
configure_tree() {
	local folder=$1 option
	[[ -x configure ]] || autoreconf -i 2>&1 | { grep -v ': installing ' || true; }
	for option in "${@:2}"; do
		if [[ -e $folder/Makefile && $("$folder/config.status" --config) != *"$option"* ]]; then
			make -s -C "$folder" distclean >/dev/null
		fi
	done
	mkdir -p "$folder"
	[[ -e $folder/Makefile ]] || (cd "$folder" && "$top/configure" -q "${@:2}")
}

# make_in FOLDER [TARGET...]: on every core, unless $JOBS gives a number.
jobs=${JOBS:-$(nproc)}
make_in() {
	make -s --no-print-directory -j"$jobs" -C "$@"
}
