#include "base/process/accounts.hh"

#include <grp.h>
#include <pwd.h>

#include <stdexcept>

#include "base/text_file.hh"

namespace weir::base {
namespace {

id_t numeric_id(const std::string &text, const std::string &kind) {
    const std::optional<id_t> id = number_in<id_t>(text);
    // To the kernel, -1 means "leave it as it is".
    if (!id || *id == static_cast<id_t>(-1))
        throw std::invalid_argument("no such " + kind + ": '" + text + "'");
    return *id;
}

} // namespace

uid_t user_id(const std::string &name) {
    const passwd *entry = getpwnam(name.c_str());
    return entry ? entry->pw_uid : numeric_id(name, "user");
}

gid_t group_id(const std::string &name) {
    const group *entry = getgrnam(name.c_str());
    return entry ? entry->gr_gid : numeric_id(name, "group");
}

Identity identity_of(const std::string &user, const std::string &group) {
    Identity identity{user_id(user), group.empty() ? 0 : group_id(group), {}};
    const passwd *entry = getpwuid(identity.user);
    if (!entry && group.empty())
        throw std::invalid_argument("user " + user + " has no account, and so needs a group");
    if (!entry)
        return identity;
    if (group.empty())
        identity.group = entry->pw_gid;
    int count = 0;
    while (getgrouplist(entry->pw_name, identity.group, identity.groups.data(), &count) < 0)
        identity.groups.resize(count);
    identity.groups.resize(count);
    return identity;
}

} // namespace weir::base
