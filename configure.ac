AC_INIT([weir], [0.1.0])
AC_CONFIG_SRCDIR([include/weir/flow.hh])

: "${CXXFLAGS=-O2}"
AC_PROG_CXX
AC_LANG([C++])

PKG_CHECK_MODULES([DEPS], [libpcap libhs libxxhash fmt RapidJSON libcrypto zlib])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
