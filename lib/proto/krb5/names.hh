// The names of Kerberos's numbers, as Suricata spells them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir::proto {

std::string krb5_type_name(uint8_t type);
std::string krb5_error_name(int32_t code);
std::string krb5_encryption_name(int32_t type);
/// Takes a name or a number.
std::optional<int32_t> find_krb5_encryption(std::string_view name);
/// Everything is weak but AES and Camellia.
bool is_weak_krb5_encryption(int32_t type);

} // namespace weir::proto
