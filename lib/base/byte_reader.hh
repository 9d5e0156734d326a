// `FieldReader` is in a public header, because generated modules use it too.
#pragma once

#include "weir/byte_reader.hh"
