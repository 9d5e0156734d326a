#include "proxy/nfs/messages.hh"

#include "base/ports.hh"

namespace weir::proxy::nfs {
namespace {

constexpr uint32_t nfs_program = 100003;
constexpr uint32_t acl_program = 100227;
constexpr uint32_t set_acl_procedure = 2;
constexpr uint32_t auth_sys = 1;
constexpr uint32_t file_sync = 2;
constexpr size_t max_handle_size = 64;
constexpr size_t max_credential_size = 400;
constexpr size_t max_name_size = 1024;
constexpr size_t wcc_attributes_size = 24;
constexpr size_t verifier_size = 8;

Call::Effect effect_of(Procedure procedure) {
    switch (procedure) {
    case Procedure::getattr:
    case Procedure::lookup:
    case Procedure::access:
    case Procedure::read:
    case Procedure::commit:
        return Call::Effect::reads;
    case Procedure::rename:
    case Procedure::link:
        return Call::Effect::changes_any;
    default:
        return procedure == Procedure::setattr ||
                       (procedure >= Procedure::write && procedure <= Procedure::rmdir)
                   ? Call::Effect::changes
                   : Call::Effect::irrelevant;
    }
}

Attributes later_attributes(XdrReader &in) {
    return Attributes(in.optional(Attributes::wire_size));
}

void read_results(XdrReader &in, Procedure procedure, Reply &reply) {
    if (procedure == Procedure::getattr) {
        reply.attributes = Attributes(in.fixed(Attributes::wire_size));
        return;
    }
    const bool makes_file = procedure >= Procedure::create && procedure <= Procedure::mknod;
    if (procedure == Procedure::lookup || makes_file) {
        reply.child = !makes_file || in.word() != 0 ? in.opaque() : std::string_view();
        reply.child_attributes = later_attributes(in);
    }
    if (effect_of(procedure) == Call::Effect::changes || procedure == Procedure::commit)
        reply.version_before = in.optional(wcc_attributes_size);
    reply.attributes = later_attributes(in);
    if (procedure == Procedure::access || procedure == Procedure::read ||
        procedure == Procedure::write)
        reply.count = in.word();
    if (procedure == Procedure::read) {
        in.word();
        reply.data = in.opaque();
    }
    if (procedure == Procedure::write)
        reply.is_stable = in.word() == file_sync;
    if (procedure == Procedure::write || procedure == Procedure::commit)
        reply.verifier = in.fixed(verifier_size);
}

} // namespace

Call::Call(std::string_view message, const Endpoint &client) {
    XdrReader in(message);
    xid = in.word();
    in.word();
    const uint32_t rpc_version = in.word();
    const uint32_t program = in.word();
    const uint32_t version = in.word();
    const uint32_t number = in.word();
    if (program == acl_program && number == set_acl_procedure)
        effect = Effect::changes_any;
    if (program != nfs_program || number == 0)
        return;
    if (rpc_version != 2 || version != 3 || number > static_cast<uint32_t>(Procedure::commit)) {
        effect = Effect::changes_any;
        return;
    }
    procedure = static_cast<Procedure>(number);
    effect = effect_of(procedure);
    // With Kerberos, for example, the cache can neither check the caller nor sign a reply.
    const bool is_plain = read_credential(in, client);
    if (is_plain && (effect == Effect::reads || effect == Effect::changes))
        read_arguments(in);
    if (!is_plain || in.overran() || handle.size() > max_handle_size || name.size() > max_name_size)
        effect = effect >= Effect::changes ? Effect::changes_any : Effect::irrelevant;
}

bool Call::read_credential(XdrReader &in, const Endpoint &client) {
    const uint32_t flavor = in.word();
    const std::string_view body = in.opaque();
    in.word();
    in.opaque();
    XdrReader caller(body);
    caller.word();   // a time stamp
    caller.opaque(); // a machine's name, which no server trusts
    uid = caller.word();
    const uint32_t gid = caller.word();
    const std::string_view groups = caller.fixed(size_t{4} * caller.word());
    credential = XdrWriter()
                     .opaque(client.address_bytes().text())
                     .word(client.port < first_user_port)
                     .word(uid)
                     .word(gid)
                     .fixed(groups)
                     .bytes;
    return flavor == auth_sys && !caller.overran() && body.size() <= max_credential_size;
}

void Call::read_arguments(XdrReader &in) {
    handle = in.opaque();
    if (procedure == Procedure::lookup ||
        (procedure >= Procedure::create && procedure <= Procedure::rmdir))
        name = in.opaque();
    if (procedure == Procedure::read || procedure == Procedure::write ||
        procedure == Procedure::commit)
        offset = in.hyper();
    if (procedure == Procedure::access || procedure == Procedure::read ||
        procedure == Procedure::write || procedure == Procedure::commit)
        count = in.word();
    if (procedure == Procedure::write) {
        in.word();
        data = in.opaque();
    }
}

std::optional<Reply> Reply::parse(std::string_view message, Procedure procedure) {
    XdrReader in(message);
    in.hyper();
    const bool is_accepted = in.word() == 0;
    in.word();
    in.opaque();
    if (!is_accepted || in.word() != 0 || in.word() != 0)
        return std::nullopt;
    Reply reply;
    read_results(in, procedure, reply);
    return in.overran() || reply.child.size() > max_handle_size ? std::nullopt
                                                                : std::optional(reply);
}

XdrWriter begin_reply(const Call &call) {
    // It is a reply, it is accepted, its verifier is empty, and both RPC and NFS report success.
    return std::move(XdrWriter().word(call.xid).word(1).word(0).hyper(0).word(0).word(0));
}

} // namespace weir::proxy::nfs
