#include "io/live/fanout.hh"

#include <linux/if_packet.h>

#include <map>
#include <string>

#include "packet/decode/layer.hh"
#include "io/threads/address_hash.hh"

namespace weir::io::live {
namespace {

constexpr int max_tags = 3;
constexpr int max_labels = 6;

/// Throughout, X is the offset of the header that is being read. A load beyond the packet's end
/// returns 0.
class Program {
  public:
    void add(uint16_t code, uint32_t k = 0) { _code.push_back({code, 0, 0, k}); }
    /// Jumps go forward, to the next `label` of that name.
    void jump(const std::string &target, uint16_t test = BPF_JA, uint32_t k = 0) {
        _open.emplace(target, _code.size());
        add(BPF_JMP | test, k);
    }
    void label(const std::string &name) {
        while (const auto open = _open.extract(name)) {
            sock_filter &from = _code[open.mapped()];
            const size_t distance = _code.size() - open.mapped() - 1;
            if (BPF_OP(from.code) == BPF_JA)
                from.k = distance;
            else
                from.jt = distance;
        }
    }

    void load(uint16_t size, uint32_t offset) { add(BPF_LD | size | BPF_IND, offset); }
    void load_about(int fact) { add(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + fact); }
    void compute(uint16_t operation, uint32_t k) { add(BPF_ALU | operation | BPF_K, k); }
    /// Moves X on by A.
    void skip() {
        add(BPF_ALU | BPF_ADD | BPF_X);
        add(BPF_MISC | BPF_TAX);
    }
    /// Moves X on, and overwrites A.
    void skip(uint32_t size) {
        add(BPF_LD | BPF_IMM, size);
        skip();
    }

    std::vector<sock_filter> take() { return std::move(_code); }

  private:
    std::vector<sock_filter> _code;
    std::multimap<std::string, size_t> _open;
};

/// Leaves an EtherType in A. A packet that came in starts behind its link header; one that goes
/// out starts at it.
void find_type(Program &program, bool ethernet) {
    program.add(BPF_LDX | BPF_IMM, 0);
    program.load_about(SKF_AD_PKTTYPE);
    program.jump("outgoing", BPF_JEQ, PACKET_OUTGOING);
    program.load_about(SKF_AD_PROTOCOL);
    program.jump("typed");
    program.label("outgoing");
    program.add(BPF_LDX | BPF_IMM, ethernet ? 14 : SKF_NET_OFF);
    if (ethernet)
        program.add(BPF_LD | BPF_H | BPF_ABS, 12);
    else
        program.load_about(SKF_AD_PROTOCOL);
    program.label("typed");
}

/// Emits code that jumps to the label "ipv4" or "ipv6", or returns thread 0 if there is no IP.
void find_ip(Program &program) {
    for (int tags = 0; tags <= max_tags; ++tags) {
        program.jump("ipv4", BPF_JEQ, ether_type::ipv4);
        program.jump("ipv6", BPF_JEQ, ether_type::ipv6);
        program.jump("pppoe", BPF_JEQ, ether_type::pppoe);
        program.jump("mpls", BPF_JEQ, ether_type::mpls);
        for (const uint16_t type :
             {ether_type::vlan, ether_type::provider_vlan, ether_type::old_provider_vlan})
            program.jump("tag", BPF_JEQ, type);
        program.add(BPF_RET | BPF_K, 0);
        program.label("tag");
        program.skip(4);
        program.load(BPF_H, -2);
    }
    program.add(BPF_RET | BPF_K, 0);

    program.label("pppoe");
    program.skip(8);
    program.jump("untyped");
    program.label("mpls");
    for (int labels = 0; labels < max_labels; ++labels) {
        program.skip(4);
        program.load(BPF_B, -2);
        program.jump("untyped", BPF_JSET, 1); // the bottom of the stack
    }
    program.label("untyped");
    program.load(BPF_B, 0);
    program.compute(BPF_RSH, 4);
    program.jump("ipv4", BPF_JEQ, 4);
    program.jump("ipv6", BPF_JEQ, 6);
    program.add(BPF_RET | BPF_K, 0);
}

/// Returns `thread_of` the sum of the words at an offset.
void choose(Program &program, uint32_t offset, uint32_t size, unsigned threads) {
    for (uint32_t word = 0; word < size / 4; ++word) {
        program.load(BPF_W, offset + 4 * word);
        program.add(BPF_ST, word);
    }
    for (uint32_t word = 0; word + 1 < size / 4; ++word) {
        program.add(BPF_LDX | BPF_MEM, word);
        program.add(BPF_ALU | BPF_ADD | BPF_X);
    }
    program.compute(BPF_MUL, address_multiplier);
    program.compute(BPF_RSH, 16);
    program.compute(BPF_MUL, threads);
    program.compute(BPF_RSH, 16);
    program.add(BPF_RET | BPF_A);
}

/// Emits code that, for an ICMP error, goes on to the label "quoted" with X at the quoted packet.
/// Any other packet goes on to the label "plain".
void find_quote(Program &program, int version) {
    constexpr uint32_t icmp_header_size = 8;
    program.load(BPF_B, version == 4 ? 9 : 6);
    program.jump("icmp", BPF_JEQ, version == 4 ? protocol::icmp : protocol::icmp6);
    program.jump("plain");
    program.label("icmp");
    if (version == 6) {
        program.load(BPF_B, 40);
        program.jump("plain", BPF_JGE, 128);
        program.skip(40 + icmp_header_size);
        return program.jump("quoted");
    }
    program.load(BPF_H, 6);
    program.jump("plain", BPF_JSET, 0x3fff); // a fragment stays with its datagram's others
    program.add(BPF_STX, 0);
    program.load(BPF_B, 0);
    program.compute(BPF_AND, 0x0f);
    program.compute(BPF_LSH, 2);
    program.compute(BPF_ADD, icmp_header_size);
    program.skip();
    program.load(BPF_B, -icmp_header_size);
    for (const uint32_t error : {3, 4, 5, 11, 12})
        program.jump("quoted", BPF_JEQ, error);
    program.add(BPF_LDX | BPF_MEM, 0);
}

void steer_ip(Program &program, int version, Steer steer, unsigned threads) {
    const uint32_t size = version == 4 ? 4 : 16;
    const uint32_t source = version == 4 ? 12 : 8;
    const uint32_t destination = source + size;
    if (steer == Steer::pair)
        return choose(program, source, 2 * size, threads);
    find_quote(program, version);
    program.label("plain");
    choose(program, steer == Steer::source ? source : destination, size, threads);
    // The quoted packet went the other way.
    program.label("quoted");
    choose(program, steer == Steer::source ? destination : source, size, threads);
}

} // namespace

std::vector<sock_filter> fanout_program(Steer steer, unsigned threads, bool ethernet) {
    Program program;
    find_type(program, ethernet);
    find_ip(program);
    program.label("ipv4");
    steer_ip(program, 4, steer, threads);
    program.label("ipv6");
    steer_ip(program, 6, steer, threads);
    return program.take();
}

} // namespace weir::io::live
