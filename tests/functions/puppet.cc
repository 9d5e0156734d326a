// Does what a chunk of the stream tells it. Copies are told apart by patching `mark`.
#include <unistd.h>
#include <weir/function.hh>

#include <cstdio>
#include <stdexcept>

namespace {

const volatile char mark[] = "puppet-A";

[[gnu::constructor]] void announce() {
    std::fputs("puppet is loaded\n", stderr);
}

struct Tantrum : std::runtime_error {
    using runtime_error::runtime_error;
};

struct Strings {
    bool brittle = false;

    void carry(weir::Handover &) const {
        if (brittle)
            throw Tantrum("will not move");
    }
};

struct Puppet : weir::Monitor<Strings> {
    explicit Puppet(const weir::Options &options) : Monitor(options) {
        if (access("refuse", F_OK) == 0)
            throw Tantrum("no\nway");
    }

    void on(const weir::Event &event, Strings &flow, weir::Control &control) override {
        if (event.kind == weir::EventKind::timer)
            return say("rang", event, control);
        // An order is `A:word`, for one copy, or `*:word`.
        const std::string_view text = event.chunk.bytes.text();
        if (text.size() < 2 || (text[0] != mark[7] && text[0] != '*'))
            return;
        const std::string order(text.substr(2));
        if (order == "throw")
            throw Tantrum("told to");
        if (order == "brittle")
            flow.brittle = true;
        else if (order == "leave")
            control.unsubscribe(control.self());
        else if (order == "block")
            control.block_flow();
        else if (order == "reset")
            control.reset_flow();
        else if (order == "cancel")
            control.cancel_timer();
        else if (order == "peek")
            say(std::string(control.peek(event.direction, 0).bytes.first(4).text()), event,
                control);
        else if (order == "speak")
            say("spoke", event, control);
        else
            control.set_timer(std::stoi(order) * weir::second);
    }

    void say(const std::string &word, weir::Event event, weir::Control &control) {
        signature.message = std::string{mark[7], ' '} + word;
        event.signature = &signature;
        control.raise(event);
    }

    weir::Signature signature;
};

} // namespace

WEIR_FUNCTION(Puppet);
