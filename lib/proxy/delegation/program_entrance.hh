// Takes the connections that programs hand over, and shares them out among the module's threads.
#pragma once

#include <list>
#include <mutex>

#include "proxy/delegation/delegated_socket.hh"

namespace weir::proxy::delegation {

class ProgramEntrance;

/// The entrances of one FromProgram, of which there is one on each thread.
struct EntranceGroup {
    std::mutex mutex;
    std::vector<ProgramEntrance *> members;
};

class ProgramEntrance final : public Entrance, private Watcher {
  public:
    /// Each process of a program has one link. A preforking server may have some thousands.
    static constexpr size_t max_links = 8192;

    /// Keeps its own descriptor for the listener. Only `user` may attach. Throws `std::system_error`.
    ProgramEntrance(Frontend &frontend, int listener, uid_t user, ProgramSettings settings,
                    std::shared_ptr<EntranceGroup> group);
    ~ProgramEntrance() override { leave_group(); }

  private:
    struct Link final : proxy::Watcher {
        Link(ProgramEntrance &entrance, File socket)
            : entrance(entrance), socket(std::move(socket)) {}
        void on_events(uint32_t) override { entrance.read(*this); }

        ProgramEntrance &entrance;
        File socket;
    };

    void set_accepting(bool is_accepting) override;
    void shut() override;
    void on_events(uint32_t events) override;
    void read(Link &link);
    bool read_message(Link &link);
    void take_handover(const Message &message, std::array<File, 3> files);
    void distribute(Handover handover);
    void admit(Handover handover);
    void leave_group();

    Frontend &_frontend;
    File _listener;
    const uid_t _user;
    const ProgramSettings _settings;
    std::shared_ptr<EntranceGroup> _group;
    std::list<Link> _links;
    bool _is_accepting = false;
};

} // namespace weir::proxy::delegation
