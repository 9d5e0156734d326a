// What a cache needs from the calls and replies of NFS version 3 (RFC 1813).
#pragma once

#include <optional>

#include "proxy/nfs/xdr.hh"
#include "weir/exchange.hh"

namespace weir::proxy::nfs {

enum class Procedure : uint8_t {
    null,
    getattr,
    setattr,
    lookup,
    access,
    readlink,
    read,
    write,
    create,
    mkdir,
    symlink,
    mknod,
    remove,
    rmdir,
    rename,
    link,
    readdir,
    readdirplus,
    fsstat,
    fsinfo,
    pathconf,
    commit
};

/// The 84 bytes of a `fattr3`, or none.
class Attributes {
  public:
    static constexpr size_t wire_size = 84;

    Attributes() = default;
    explicit Attributes(std::string_view bytes) : _bytes(bytes) {}

    bool empty() const { return _bytes.empty(); }
    std::string_view bytes() const { return _bytes; }
    bool is_regular() const { return XdrReader(_bytes).word() == 1; }
    uint32_t owner() const { return XdrReader(part(12, 4)).word(); }
    uint64_t file_size() const { return XdrReader(part(20, 8)).hyper(); }
    /// The file system, the type, the mode, the owner and the group.
    std::string protection() const {
        return std::string(part(44, 8)).append(part(0, 8)).append(part(12, 8));
    }
    /// The size, the mtime and the ctime, as a `wcc_attr` has them.
    std::string version() const { return std::string(part(20, 8)).append(part(68, 16)); }

  private:
    std::string_view part(size_t offset, size_t size) const {
        return empty() ? std::string_view() : bytes().substr(offset, size);
    }

    std::string _bytes;
};

struct Call {
    /// What the call may do to the server's files.
    enum class Effect : uint8_t {
        irrelevant, ///< nothing, and the cache has no use for it
        reads,
        changes, ///< only to `handle`, and to the file that `name` names in it
        changes_any,
    };

    /// `client` is part of the credential, since a server grants rights by address and port.
    Call(std::string_view message, const Endpoint &client);

    Effect effect = Effect::irrelevant;
    uint32_t xid = 0;
    Procedure procedure = Procedure::null;
    /// Equal for two calls only if the server cannot tell their callers apart.
    std::string credential;
    uint32_t uid = 0;
    std::string handle;
    std::string name;
    uint64_t offset = 0;
    /// The bytes to read, or the rights to ask about.
    uint32_t count = 0;
    std::string data;

  private:
    bool read_credential(XdrReader &in, const Endpoint &client);
    void read_arguments(XdrReader &in);
};

/// A reply that reports success. It has the parts that its procedure gives.
struct Reply {
    static std::optional<Reply> parse(std::string_view message, Procedure procedure);

    /// These two are of the call's handle.
    Attributes attributes;
    std::string_view version_before;
    /// The file that was looked up or made.
    std::string_view child;
    Attributes child_attributes;
    std::string_view data;
    /// The bytes that were written, or the rights that are granted.
    uint32_t count = 0;
    /// What was written is on the disk, with its metadata.
    bool is_stable = false;
    std::string_view verifier;
};

/// A reply of success, to which the results are then added.
XdrWriter begin_reply(const Call &call);

} // namespace weir::proxy::nfs
