// SMB conversations, with their logins, files and pipes.
// Instruments: lib/proto/smb/protocol.cc lib/proto/dcerpc/association.cc
// Instruments: lib/proto/ntlm/identity.cc lib/proto/krb5/message.cc
#include "windows_seeds.hh"

namespace weir::fuzz {
namespace {

using test::client;
using test::server;
using Turns = std::vector<test::Turn>;

struct SmbTranscript final : RecordTranscript {
    explicit SmbTranscript(const ParserLimits &limits) : RecordTranscript("smb", limits) {}
};

void add_smb2(Turns &turns, uint16_t command, const std::string &request,
              const std::string &response) {
    const auto message = [&](uint32_t flags, const std::string &body) {
        return test::counted(4, "\xFESMB" + little(8, 64) + little(4, command) + little(8, flags) +
                                    little(8, turns.size() / 2) + zeros(32) + body);
    };
    turns.push_back(client(message(0, request)));
    turns.push_back(server(message(1, response)));
}

/// A connection to a share of this type, on which a file is open.
Turns smb2_opening(uint8_t share_type) {
    Turns turns;
    add_smb2(turns, 3, zeros(4) + little(2, 72) + little(2, 2) + little(2, 's'),
             zeros(2) + little(2, share_type));
    add_smb2(turns, 5, zeros(44) + little(2, 120) + little(2, 2) + zeros(8) + little(2, 'f'),
             zeros(48) + little(8, 80) + zeros(24));
    return turns;
}

void add_write_and_read(Turns &turns, uint64_t offset, const std::string &written,
                        const std::string &read) {
    add_smb2(turns, 9,
             zeros(2) + little(2, 112) + little(4, written.size()) + little(8, offset) + zeros(32) +
                 written,
             "");
    add_smb2(turns, 8, zeros(8) + little(8, offset) + zeros(16),
             zeros(2) + little(2, 80) + little(4, read.size()) + zeros(8) + read);
}

Turns smb2_logins() {
    const std::string field = little(4, 2) + little(4, 72);
    const std::string ntlm = "NTLMSSP" + zeros(1) + little(4, 3) + zeros(16) + field + field +
                             field + zeros(8) + little(4, 0x2000001) + zeros(8) + little(2, 'u');
    const std::string ticket =
        der(0x60, der(6, "k") + little(2, 1) + der(0x6E, der_members(3, {krb5_ticket()})));
    Turns turns;
    add_smb2(turns, 0, zeros(2) + little(2, 1) + zeros(32) + little(2, 0x311), zeros(40));
    for (const std::string &token : {ntlm, der(0xA1, der_members(2, {der(4, ticket)}))})
        add_smb2(turns, 1, zeros(12) + little(2, 80) + little(2, token.size()) + token, "");
    return turns;
}

void add_smb1(Turns &turns, uint8_t command, const std::string &words, const std::string &bytes,
              const std::string &answer_words = "", const std::string &answer_bytes = "") {
    const auto message = [&](uint8_t flags, const std::string &own_words,
                             const std::string &own_bytes) {
        return test::counted(4, "\xFFSMB" + little(5, command) + little(1, flags) + zeros(22) +
                                    little(1, own_words.size() / 2) + own_words +
                                    little(2, own_bytes.size()) + own_bytes);
    };
    turns.push_back(client(message(0, words, bytes)));
    turns.push_back(server(message(0x80, answer_words, answer_bytes)));
}

Turns smb1_session(const std::string &service, const std::string &sent,
                   const std::string &received) {
    const std::string andx = little(4, 0xFF), nul = zeros(1);
    Turns turns;
    add_smb1(turns, 0x72, "", "\2NT" + nul, zeros(34));
    add_smb1(turns, 0x73, andx + zeros(20), "os" + nul, andx + zeros(4), "os" + nul);
    add_smb1(turns, 0x75, andx + zeros(4), "path" + nul, andx, service);
    add_smb1(turns, 0xA2, andx + zeros(44), "name", andx + zeros(64));
    add_smb1(turns, 0x2F, andx + zeros(16) + little(2, sent.size()) + little(2, 59), sent);
    add_smb1(turns, 0x2E, andx + zeros(16), "",
             andx + zeros(6) + little(2, received.size()) + little(4, 51), received);
    add_smb1(turns, 0x25,
             zeros(22) + little(2, sent.size()) + little(2, 67) + little(2, 2) + little(4, 0x26),
             sent, zeros(12) + little(2, received.size()) + little(6, 55), received);
    add_smb1(turns, 0x32,
             zeros(18) + little(2, 4) + little(2, 65) + little(2, 1) + little(2, 69) +
                 little(2, 1) + little(2, 8),
             zeros(2) + little(2, 1013) + "\1");
    add_smb1(turns, 0x04, zeros(6), "");
    return turns;
}

} // namespace

std::vector<std::string> seeds() {
    const std::string data(40, 'd');
    Turns file = smb2_opening(1);
    for (const uint64_t offset : {60, 40, 0, 20})
        add_write_and_read(file, offset, data, data);
    add_smb2(file, 17,
             zeros(2) + "\1\n" + zeros(4) + little(8, 96) + zeros(32) + little(4, 2) +
                 little(2, 'n'),
             "");
    add_smb2(file, 6, zeros(24), "");
    Turns with_gaps = file;
    with_gaps[6].gap = with_gaps[11].gap = 9;

    Turns pipe = smb2_opening(2);
    add_write_and_read(pipe, 0, rpc_bind(), rpc_bind_ack());
    const std::string call = rpc_pdu(0, 3, data), result = rpc_pdu(2, 3, data);
    add_smb2(pipe, 11,
             zeros(4) + little(4, 0x11C017) + zeros(16) + little(4, 96) + little(4, call.size()) +
                 call,
             zeros(32) + little(4, 104) + little(4, result.size()) + result);
    return {seed_of(smb2_logins()),
            seed_of(file),
            seed_of(with_gaps),
            seed_of(pipe),
            seed_of(smb1_session("A:", data, data)),
            seed_of(smb1_session("IPC", rpc_bind(), rpc_bind_ack()))};
}

void run(std::string_view input) {
    run_turns<SmbTranscript>(input);
}

} // namespace weir::fuzz
