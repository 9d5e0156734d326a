#include <click/config.h>
#include "tcptracker.hh"

ELEMENT_REQUIRES(userlevel)
EXPORT_ELEMENT(TCPTracker)
