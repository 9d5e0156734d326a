// The rule keywords of TLS that are not buffers.
#pragma once

#include <vector>

#include "weir/rule_keyword.hh"

namespace weir::proto {

/// The keywords that test a certificate. DTLS has them too.
std::vector<TestSpec> certificate_rule_tests();
/// Those for certificates, and those for versions and states.
std::vector<TestSpec> tls_rule_tests();

} // namespace weir::proto
