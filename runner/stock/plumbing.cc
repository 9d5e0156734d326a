// The stock elements that only count, mark, copy or drop packets.
#include <click/config.h>
#include "stock.hh"

namespace runner {
namespace {

class Idle : public StockElement {
  public:
    const char *class_name() const override { return "Idle"; }
    const char *port_count() const override { return "-/-"; }
    void push_batch(int, PacketBatch *batch) override { batch->kill(); }
};

class Discard : public StockElement {
  public:
    const char *class_name() const override { return "Discard"; }
    const char *port_count() const override { return PORTS_1_0; }
    void add_handlers() override { add_counter("count", _count); }

    void push_batch(int, PacketBatch *batch) override {
        _count += batch->count();
        batch->kill();
    }

  private:
    Count _count{0};
};

class Counter : public StockElement {
  public:
    const char *class_name() const override { return "Counter"; }
    const char *port_count() const override { return PORTS_1_1; }

    void add_handlers() override {
        add_counter("count", _count);
        add_counter("byte_count", _byte_count);
        add_write_handler("reset", [](const String &, Element *element, void *, ErrorHandler *) {
            auto *self = static_cast<Counter *>(element);
            self->_count = self->_byte_count = 0;
            return 0;
        });
    }

    PacketBatch *simple_action_batch(PacketBatch *batch) override {
        uint64_t bytes = 0;
        for (const Packet *packet = batch->first(); packet; packet = packet->next())
            bytes += packet->length();
        _count += batch->count();
        _byte_count += bytes;
        return batch;
    }

  private:
    Count _count{0};
    Count _byte_count{0};
};

class Tee : public StockElement {
  public:
    const char *class_name() const override { return "Tee"; }
    const char *port_count() const override { return "1/1-"; }

    int configure(Vector<String> &conf, ErrorHandler *errh) override {
        int arms = noutputs();
        if (Args(conf, this, errh).read_p("N", arms).complete() < 0)
            return -1;
        if (arms != noutputs())
            return errh->error("N is %d, but %d outputs are connected", arms, noutputs());
        return 0;
    }

    void push_batch(int, PacketBatch *batch) override {
        for (int port = 0; port < noutputs() - 1; ++port) {
            BatchBuilder clones;
            for (Packet *packet = batch->first(); packet; packet = packet->next())
                clones.add(packet->clone());
            clones.push(*this, port);
        }
        output_push_batch(noutputs() - 1, batch);
    }
};

class Paint : public StockElement {
  public:
    const char *class_name() const override { return "Paint"; }
    const char *port_count() const override { return PORTS_1_1; }

    int configure(Vector<String> &conf, ErrorHandler *errh) override {
        return Args(conf, this, errh).read_mp("COLOR", _color).complete();
    }

    PacketBatch *simple_action_batch(PacketBatch *batch) override {
        for (Packet *packet = batch->first(); packet; packet = packet->next())
            SET_PAINT_ANNO(packet, _color);
        return batch;
    }

  private:
    uint8_t _color = 0;
};

class PaintSwitch : public StockElement {
  public:
    const char *class_name() const override { return "PaintSwitch"; }
    const char *port_count() const override { return "1/-"; }

    /// As in FastClick, a batch is pushed one output at a time, so packets of different colours may
    /// be reordered.
    void push_batch(int, PacketBatch *batch) override {
        std::vector<BatchBuilder> &sorted = _sorted[click_current_cpu_id()];
        sorted.resize(noutputs() + 1);
        for (Packet *packet = batch->first(), *next = nullptr; packet; packet = next) {
            next = packet->next();
            sorted[std::min<int>(PAINT_ANNO(packet), noutputs())].add(packet);
        }
        for (int port = 0; port <= noutputs(); ++port) {
            sorted[port].push(*this, port);
            sorted[port] = {};
        }
    }

  private:
    /// By thread and output. The last is for colours with no output.
    std::vector<std::vector<BatchBuilder>> _sorted{click_max_cpu_ids()};
};

EXPORT_ELEMENT(Idle)
EXPORT_ELEMENT(Discard)
EXPORT_ELEMENT(Counter)
EXPORT_ELEMENT(Tee)
EXPORT_ELEMENT(Paint)
EXPORT_ELEMENT(PaintSwitch)

} // namespace
} // namespace runner
