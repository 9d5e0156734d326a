// Users and groups, by name or by number.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "weir/namespaces.hh"

namespace weir::base {

/// All throw `std::invalid_argument` if there is no such user or group.
uid_t user_id(const std::string &name);
gid_t group_id(const std::string &name);

struct Identity {
    uid_t user;
    gid_t group;
    std::vector<gid_t> groups; ///< supplementary
};

/// As a login would set it. `group` replaces the user's own, unless it is empty.
Identity identity_of(const std::string &user, const std::string &group);

} // namespace weir::base
