#include <click/config.h>
#include "tcpreassembler.hh"

ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(TCPReassembler)
