// ReplyTime(EVENT [, LIMIT]) times how long a server takes to start each reply. It raises `late`
// when LIMIT passes without one, and `answered` when one starts.
#include <weir/click/package.hh>

enum Branch : uint32_t { late, answered };

struct Exchange {
    std::optional<weir::Time> asked; // when the open request started
    uint64_t replies = 0;
    weir::Time slowest = 0;
};

struct Stopwatch : weir::Monitor<Exchange> {
    Stopwatch(const weir::Options &options, weir::Time limit, uint64_t &late_count)
        : Monitor(options), limit(limit), late_count(late_count) {}

    void on(const weir::Event &event, Exchange &flow, weir::Control &control) override {
        if (event.kind == weir::EventKind::timer) {
            ++late_count;
            control.raise_on(late, event);
        } else if (event.direction == weir::to_server && !flow.asked) {
            flow.asked = event.time;
            control.set_timer(limit);
        } else if (event.direction == weir::to_client && flow.asked) {
            ++flow.replies;
            flow.slowest = std::max(flow.slowest, event.time - *flow.asked);
            flow.asked.reset();
            control.cancel_timer();
            control.raise_on(answered, event);
        }
    }

    void describe(uint32_t slot, weir::Fields &fields) const override {
        if (const Exchange *flow = contexts().find(slot)) {
            fields.number("replies", flow->replies);
            fields.number("slowest_us", flow->slowest / weir::microsecond);
        }
    }

    weir::Time limit;
    uint64_t &late_count;
};

class ReplyTime : public EventElement {
  public:
    const char *class_name() const override { return "ReplyTime"; }
    bool is_filter() const override { return true; }
    std::vector<std::string> branches() const override { return {"late", "answered"}; }
    std::vector<std::string> fields() const override { return {"replies", "slowest_us"}; }
    void add_handlers() override { weir::host::add_counter(*this, "late", _late); }

    int configure(Vector<String> &conf, ErrorHandler *errh) override {
        Args args(conf, this, errh);
        return read_event(args).read("LIMIT", weir::host::SpanArg(), _limit).complete();
    }
    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override {
        return std::make_unique<Stopwatch>(options, _limit, _late.add());
    }

  private:
    weir::Time _limit = weir::second;
    weir::host::PerEngine<uint64_t> _late;
};

WEIR_PACKAGE(replytime, ReplyTime)
