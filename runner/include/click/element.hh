#pragma once
#include <click/packetbatch.hh>
#include <click/string.hh>
#include <click/vector.hh>
#include <cstdlib>

class Bitvector;
class ErrorHandler;
class Master;
class Router;
class Task;
class Timer;

using ReadHandlerCallback = String (*)(Element *element, void *user_data);
using WriteHandlerCallback = int (*)(const String &data, Element *element, void *user_data,
                                     ErrorHandler *errh);

/// A node of the graph. The host calls `configure` on every element, then `add_handlers` and
/// `initialize`, both times in order of `configure_phase`, and at the end `cleanup` in reverse.
class Element {
  public:
    static constexpr char PORTS_0_0[] = "0", PORTS_0_1[] = "0/1", PORTS_1_0[] = "1/0",
                          PORTS_1_1[] = "1", PORTS_1_1X2[] = "1/1-2";
    static constexpr char AGNOSTIC[] = "a", PUSH[] = "h", PROCESSING_A_AH[] = "a/ah";

    enum ConfigurePhase {
        CONFIGURE_PHASE_FIRST = 0,
        CONFIGURE_PHASE_INFO = 20,
        CONFIGURE_PHASE_PRIVILEGED = 90,
        CONFIGURE_PHASE_DEFAULT = 100,
        CONFIGURE_PHASE_LAST = 2000,
    };
    /// How far an element had come when the graph was taken down.
    enum CleanupStage {
        CLEANUP_BEFORE_CONFIGURE,
        CLEANUP_CONFIGURE_FAILED,
        CLEANUP_CONFIGURED,
        CLEANUP_INITIALIZE_FAILED,
        CLEANUP_INITIALIZED,
        CLEANUP_ROUTER_INITIALIZED,
    };
    enum batch_mode { BATCH_MODE_NO, BATCH_MODE_IFPOSSIBLE, BATCH_MODE_NEEDED, BATCH_MODE_YES };
    enum { SELECT_READ = 1, SELECT_WRITE = 2 };

    /// An output, and the input that it leads to.
    class Port {
      public:
        Element *element() const { return _element; }
        int port() const { return _port; }
        void push(Packet *packet) const { _receiver->push(_port, packet); }
        void push_batch(PacketBatch *batch) const { _receiver->push_batch(_port, batch); }

      private:
        friend class runner::Graph;
        Element *_element = nullptr;
        Element *_receiver = nullptr; ///< `_element`, unless a stress test stands between
        int _port = 0;
    };

    Element() = default;
    Element(const Element &) = delete;
    Element &operator=(const Element &) = delete;
    virtual ~Element() = default;

    virtual const char *class_name() const = 0;
    /// `INPUTS/OUTPUTS`, each a number or a range such as `1-3`, `1-` or `-`. Outputs may be `=`.
    virtual const char *port_count() const { return PORTS_0_0; }
    virtual const char *processing() const { return AGNOSTIC; }
    /// This element, if `name` is its class's name.
    virtual void *cast(const char *name);

    virtual int configure_phase() const { return CONFIGURE_PHASE_DEFAULT; }
    virtual int configure(Vector<String> &conf, ErrorHandler *errh);
    virtual void add_handlers() {}
    virtual int initialize(ErrorHandler *) { return 0; }
    virtual void cleanup(CleanupStage) {}
    /// FastClick calls these two in a hot-swap. The runner never does, since it has no hot-swap.
    virtual Element *hotswap_element() const { return nullptr; }
    virtual void take_state(Element * /*old*/, ErrorHandler *) {}

    /// Passes what `simple_action` returns to the output with the same number.
    virtual void push(int port, Packet *packet);
    /// Calls `push` for each packet.
    virtual void push_batch(int port, PacketBatch *batch);
    virtual Packet *simple_action(Packet *packet) { return packet; }
    virtual bool run_task(Task *) { return false; }
    virtual void run_timer(Timer *) {}
    virtual void selected(int /*fd*/, int /*mask*/) {}

    String name() const { return _name; }
    /// `name :: Class`
    virtual String declaration() const { return _name + " :: " + class_name(); }
    /// `file:line`. FastClick deprecates it in favour of `Router::elandmark`.
    [[deprecated]] String landmark() const { return _landmark; }
    Router *router() const { return _router; }
    Master *master() const;
    int eindex() const { return _eindex; }

    int ninputs() const { return _ninputs; }
    int noutputs() const { return _outputs.size(); }
    const Port &output(int port) const {
        assert(port >= 0 && port < noutputs());
        return _outputs[port];
    }
    /// The runner has no pull ports, so there is no input whose other end could be asked for.
    bool input_is_pull(int) const { return false; }
    const Port &input(int) const { abort(); }
    bool output_is_push(int port) const { return port >= 0 && port < noutputs(); }
    /// Kills the packet if there is no such output.
    void checked_output_push(int port, Packet *packet) const {
        output_is_push(port) ? output(port).push(packet) : packet->kill();
    }
    /// The threads on which packets arrive here.
    Bitvector get_passing_threads();
    /// Marks the threads on which this element originates packets. If it returns false, the threads
    /// of its inputs are not counted as passing through it.
    virtual bool get_spawning_threads(Bitvector &threads, bool is_output, int port);

    int add_select(int fd, int mask);
    int remove_select(int fd, int mask);

    void add_read_handler(const String &name, ReadHandlerCallback callback,
                          const void *user_data = nullptr);
    void add_read_handler(const String &name, ReadHandlerCallback callback, int user_data);
    void add_read_handler(const char *name, ReadHandlerCallback callback, int user_data = 0);
    void add_write_handler(const String &name, WriteHandlerCallback callback,
                           const void *user_data = nullptr);
    void add_write_handler(const String &name, WriteHandlerCallback callback, int user_data);
    void add_write_handler(const char *name, WriteHandlerCallback callback, int user_data = 0);

  protected:
    batch_mode in_batch_mode = BATCH_MODE_NO;

  private:
    friend class Router;
    friend class runner::Graph;

    Vector<Port> _outputs;
    int _ninputs = 0;
    int _eindex = -1;
    Router *_router = nullptr;
    String _name;
    String _landmark;
};
