// nDPI, fed with messages instead of packets.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "proto/ndpi/evidence.hh"
#include "weir/flow.hh"

struct ndpi_detection_module_struct;

namespace weir::proto {

/// nDPI's numbers; 0 is unknown.
struct Application {
    uint16_t protocol = 0;
    uint16_t service = 0;
};

/// One for each thread. nDPI never sees a flow's addresses, so it neither goes by who owns them
/// nor carries a verdict over from another flow.
class Dissector {
  public:
    /// What is known of one flow.
    class Session {
      public:
        Application application() const { return _application; }
        /// Whether more messages would add nothing.
        bool finished() const { return _finished; }
        size_t memory() const { return _memory; }

      private:
        friend class Dissector;
        struct Free {
            void operator()(ndpi_flow_struct *state) const;
        };
        std::unique_ptr<ndpi_flow_struct, Free> _state;
        /// The addresses, ports and sequence numbers that nDPI is shown, by direction.
        std::array<uint32_t, 2> _addresses{};
        std::array<uint16_t, 2> _ports{};
        std::array<uint32_t, 2> _numbers{};
        NameEvidence _evidence;
        size_t _memory = 0;
        unsigned _messages = 0;
        Application _application;
        bool _finished = false;
    };

    static constexpr unsigned max_messages = 24;

    /// Loads nDPI. Throws `std::runtime_error`.
    Dissector();

    /// `message` is a UDP datagram's payload, or a whole message from a TCP stream.
    void read(Session &session, const Flow &flow, Direction direction, std::string_view message);
    /// In lower case, and as Suricata spells it.
    const std::string &name(uint16_t number) const { return _names[number]; }

  private:
    void open(Session &session, const Flow &flow, std::string_view first_message);
    void present(Session &session, const Flow &flow, Direction direction, uint8_t tcp_flags,
                 std::string_view payload);

    std::unique_ptr<ndpi_detection_module_struct, void (*)(ndpi_detection_module_struct *)> _module;
    std::vector<std::string> _names;
    std::vector<uint8_t> _packet;
};

} // namespace weir::proto
