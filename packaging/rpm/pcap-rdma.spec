# SPDX-License-Identifier: BSD-3-Clause
# doc/packages.md says how to build this, and where Source1 comes from.

%global private %{_prefix}/lib/%{name}
%global integrate %{_datadir}/%{name}/integrate
%{!?_unitdir:%global _unitdir %{_prefix}/lib/systemd/system}

# The library is private: it must not satisfy another package's need for libpcap.
%global __provides_exclude_from ^%{private}/
%global __requires_exclude ^libpcap\\.so

Name:           pcap-rdma
Version:        0.2.0
Release:        1%{?dist}
Summary:        Capture RDMA traffic with tcpdump and other libpcap programs
License:        BSD-3-Clause
Group:          Applications/Internet
Source0:        %{name}-%{version}.tar.gz
Source1:        libpcap.tar.gz
ExclusiveArch:  x86_64 aarch64 ppc64le

BuildRequires:  autoconf
BuildRequires:  bison
BuildRequires:  clang
BuildRequires:  flex
BuildRequires:  gcc
BuildRequires:  libdeflate-devel
BuildRequires:  libpcap
BuildRequires:  make
BuildRequires:  pkgconfig(glib-2.0) >= 2.56
BuildRequires:  pkgconfig(jansson) >= 2.13
BuildRequires:  pkgconfig(libarchive) >= 3.3.3
BuildRequires:  pkgconfig(libbpf) >= 0.5
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(libmlx5)
BuildRequires:  pkgconfig(libnl-3.0)
BuildRequires:  pkgconfig(ncursesw)
BuildRequires:  pkgconfig(numa)
BuildRequires:  pkgconfig(zlib)
Requires:       rpm
Requires(post): coreutils grep sed /sbin/ldconfig /usr/bin/logger
Requires(preun): coreutils sed /sbin/ldconfig
Recommends:     tcpdump
Provides:       bundled(libpcap)

%description
RoCE, InfiniBand and iWARP bypass the kernel. This package puts a build of
libpcap, with a capture module for RDMA ports, in front of the system's. Every
libpcap program can then open a name such as rdma:mlx5_0. When the system's
libpcap gets an update, the package steps aside for it.

It also has rdmacap, which prints, records and explains that traffic.

%prep
%setup -q
mkdir libpcap-source
tar -xf %{SOURCE1} -C libpcap-source --strip-components 1
cp libpcap-source/LICENSE LICENSE.libpcap

source=$(cat libpcap-source/VERSION*)
system=$(rpm -q --queryformat '%%{VERSION}\n' libpcap | head -n 1)
if ! printf '%%s\n' "$system" "$source" | sort -C -V; then
    echo "libpcap.tar.gz is $source, which would hide the fixes in the system's $system; use a newer source"
    exit 1
fi

%build
%configure --docdir=%{_docdir}/%{name} --with-ebpf --with-libpcap=libpcap-source
%make_build

%install
%make_install
cp -pR packaging/system/* %{buildroot}%{_datadir}/%{name}
mkdir -p %{buildroot}%{_unitdir}
mv %{buildroot}%{_datadir}/%{name}/*.service %{buildroot}%{_unitdir}

# Where rpm makes debug packages, it strips these itself.
%if !0%{?_enable_debug_packages}
strip %{buildroot}%{_bindir}/rdmacap %{buildroot}%{private}/libpcap.so.* %{buildroot}%{private}/pcap-rdma-*
%endif

# The package stands in for this release of the system's libpcap, and for no later one.
built=$(rpm -q --queryformat '%%{VERSION}-%%{RELEASE}\n' libpcap | head -n 1)
sed -i "s/^built=.*/built='$built'/; s/^packaged=.*/packaged=rpm/" %{buildroot}%{private}/check-libpcap

%check
bin/rdmacap print -r tests/captures/access-error.pcap rdma nak | grep 'remote access error'

%post
%{integrate} on

%triggerin -- libpcap
%{integrate} on

%preun
if [ "$1" = 0 ]; then
    %{integrate} off
fi

%files
%license LICENSE LICENSE.libpcap
%doc %{_docdir}/%{name}
%{_bindir}/rdmacap
%{private}
%{_datadir}/%{name}
%{_datadir}/bash-completion
%{_mandir}/man1/rdmacap.1*
%{_mandir}/man7/pcap-rdma.7*
%{_unitdir}/rdmacap-monitor@.service

%changelog
* Sat Jan 02 2027 pcap-rdma maintainers <pcap-rdma@example.org> - 0.2.0-1
- First RPM. CHANGELOG.md has the changes.
