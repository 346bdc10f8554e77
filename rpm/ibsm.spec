Name:           ibsm
Version:        0.2.0
Release:        1%{?dist}
Summary:        InfiniBand subnet manager with routes proven deadlock-free
License:        BSD-2-Clause
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  libcsv-devel
BuildRequires:  libunistring-devel
BuildRequires:  uthash-devel
BuildRequires:  pkgconfig(jansson)
BuildRequires:  pkgconfig(libevent)
BuildRequires:  pkgconfig(libibmad)
BuildRequires:  pkgconfig(libibumad)
BuildRequires:  pkgconfig(libsodium)
BuildRequires:  pkgconfig(libsystemd)
BuildRequires:  pkgconfig(openssl) >= 3
# The service reloads with kill(1).
Requires:       /usr/bin/kill
Recommends:     infiniband-diags

# Spelled out, so that the spec also builds where systemd's RPM macros are missing.
%global units %{_prefix}/lib/systemd/system
%global documents %{_datadir}/doc/%{name}
# Only ibsm-lab loads its shim.
%global __provides_exclude_from ^%{_libdir}/%{name}/

%description
ibsmd discovers an InfiniBand fabric, assigns addresses, installs routes that
it has verified, and answers subnet administration queries. It reads OpenSM's
configuration files.

ibsmctl inspects and explains the fabric, live or from a dump, and ibsm-lab
simulates one, so that changes can be rehearsed.

The service is not started or enabled by installing the package.

%prep
%setup -q

%build
%configure --runstatedir=/run --docdir=%{documents}
%make_build

%install
%make_install

%post
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
fi

%preun
if [ "$1" -eq 0 ] && [ -d /run/systemd/system ]; then
    systemctl stop ibsmd.service 'ibsmd@*.service' || :
    systemctl --no-reload disable ibsmd.service ibsmd@.service \
        ibsmd-wait-online.service ibsmd-wait-online@.service || :
fi

%postun
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    if [ "$1" -ge 1 ]; then
        systemctl try-restart ibsmd.service 'ibsmd@*.service' || :
    fi
fi

%files
%license LICENSE
%doc %{documents}
%dir %{_sysconfdir}/ibsm
%{_bindir}/ibsm-lab
%{_bindir}/ibsmctl
%{_sbindir}/ibsmd
%{_libdir}/%{name}
%{units}/ibsmd*.service
%{_datadir}/bash-completion/completions/*
%{_mandir}/man[158]/*

%changelog
* Sat Jan 02 2027 The ibsm project <root@localhost> - 0.2.0-1
- First RPM. CHANGELOG.md says what to know or do on upgrading.
