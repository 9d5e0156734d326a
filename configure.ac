AC_INIT([weir], [0.1.0])
AC_CONFIG_SRCDIR([include/weir/flow.hh])

AC_ARG_WITH([click],
  [AS_HELP_STRING([--with-click@<:@=PREFIX@:>@],
    [build the package for the FastClick in PREFIX, or on PATH, instead of the embedded runner])],
  [], [with_click=no])

dnl CLICK_SETTING(FILE, NAME): a variable from one of the makefiles that FastClick installs.
m4_define([CLICK_SETTING], [$(sed -n 's/^$2 *= *//p' "$CLICK_PREFIX/share/click/$1")])

AS_CASE([$with_click],
  [no], [CLICK_PREFIX=],
  [yes|''], [CLICK_PREFIX=$(click-buildtool prefix 2>/dev/null) ||
    AC_MSG_ERROR([no FastClick on PATH; name its prefix with --with-click=PREFIX])],
  [CLICK_PREFIX=$with_click])
AC_SUBST([CLICK_PREFIX])

AS_IF([test -n "$CLICK_PREFIX"], [
  test -r "$CLICK_PREFIX/share/click/pkg-config.mk" ||
    AC_MSG_ERROR([no FastClick is installed in $CLICK_PREFIX: it lacks share/click/pkg-config.mk])
  : "${CXX=CLICK_SETTING([pkg-config.mk], [CLICKCXX])}"
  dnl Unless told otherwise, install where this FastClick looks for packages.
  AS_IF([test "$prefix" = NONE], [
    prefix=$CLICK_PREFIX
    test "$libdir" != '${exec_prefix}/lib' || libdir=CLICK_SETTING([config.mk], [clicklibdir])])])

: "${CXXFLAGS=-O2}"
AC_PROG_CXX
AC_LANG([C++])

AC_MSG_CHECKING([whether $CXX knows C++17])
user_cxxflags=$CXXFLAGS
CXXFLAGS="$CXXFLAGS -std=c++17"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <optional>]], [[return *std::optional(0);]])],
  [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no])
   AC_MSG_ERROR([Weir needs a C++17 compiler; name one with CXX=])])
CXXFLAGS=$user_cxxflags

dnl CLICK_REQUIRE(WHAT, TEST, REMEDY)
m4_define([CLICK_REQUIRE], [
  AC_MSG_CHECKING([whether FastClick has $1])
  AS_IF([$2], [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([the FastClick in $CLICK_PREFIX lacks $1; rebuild it $3])])])
AS_IF([test -n "$CLICK_PREFIX"], [
  CLICK_REQUIRE([C++17],
    ["$CLICK_PREFIX/bin/click-buildtool" provides cxx17],
    [with a C++17 compiler])
  CLICK_REQUIRE([batching],
    [grep -qs '^#define HAVE_BATCH 1' "$CLICK_PREFIX/include/click/config.h"],
    [with --enable-batch])
  CLICK_REQUIRE([packets that can wrap any memory],
    [! grep -qs '^#define CLICK_PACKET_USE_DPDK 1' "$CLICK_PREFIX"/include/click/config*.h],
    [without --enable-dpdk-packet])
  CLICK_REQUIRE([dynamic linking],
    [grep -qs '^#define HAVE_DYNAMIC_LINKING 1' "$CLICK_PREFIX/include/click/config-userlevel.h"],
    [with --enable-userlevel and --enable-dynamic-linking])])

AC_PATH_PROGS([PKG_CONFIG], [pkg-config pkgconf])
test -n "$PKG_CONFIG" || AC_MSG_ERROR([pkg-config is not installed])

dnl Each is a pkg-config module and the Debian package that has it.
modules= missing=
for library in libpcap:libpcap-dev libhs:libhyperscan-dev libxxhash:libxxhash-dev fmt:libfmt-dev \
    RapidJSON:rapidjson-dev libcrypto:libssl-dev zlib:zlib1g-dev libpcre2-8:libpcre2-dev \
    libmicrohttpd:libmicrohttpd-dev libarchive:libarchive-dev libbrotlidec:libbrotli-dev \
    libzstd:libzstd-dev libssl:libssl-dev libnghttp2:libnghttp2-dev pugixml:libpugixml-dev \
    libjpeg:libjpeg-dev; do
  module=${library%:*}
  modules="$modules $module"
  AC_MSG_CHECKING([for $module])
  AS_IF([$PKG_CONFIG --exists $module], [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     missing="${missing:+$missing, }$module (${library#*:})"])
done
test -z "$missing" || AC_MSG_ERROR([missing libraries: $missing])
AC_SUBST([DEPS_CFLAGS], [$($PKG_CONFIG --cflags $modules)])
AC_SUBST([DEPS_LIBS], [$($PKG_CONFIG --libs $modules)])

dnl A FastClick with DPDK includes DPDK's headers from its own, but does not record their flags.
AS_IF([test -n "$CLICK_PREFIX" &&
    grep -qs '^#define HAVE_DPDK 1' "$CLICK_PREFIX/include/click/config-userlevel.h"], [
  CLICK_DPDK_CFLAGS=$($PKG_CONFIG --cflags libdpdk 2>/dev/null) ||
    AC_MSG_ERROR([this FastClick uses DPDK: install libdpdk-dev, or set PKG_CONFIG_PATH])])
AC_SUBST([CLICK_DPDK_CFLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
test "$silent" = yes || ${MAKE-make} --silent --no-print-directory summary
