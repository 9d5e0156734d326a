// A request and its reply, on their way through the stages of a proxy. docs/proxy-modules.md is the
// guide.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <memory_resource>
#include <optional>
#include <stdexcept>
#include <typeinfo>
#include <vector>

#include "weir/queue.hh"

namespace weir::proxy {

class Channel;
class Client;
class Exchange;
class Node;
class Pending;
class Pool;
class Protocol;
class Requester;
class Responder;
class StageBase;
struct Answer;
struct Call;

enum class Direction : uint8_t { request, reply };

/// One end of a TCP connection.
struct Endpoint {
    std::array<uint8_t, 16> address{};
    uint16_t port = 0;
    uint8_t ip_version = 4;

    Bytes address_bytes() const { return {address.data(), ip_version == 4 ? 4U : 16U}; }
};

/// What a framer has parsed of a request or a reply. Each protocol derives its own.
struct Head {
    virtual ~Head() = default;
};

/// What a stage wants to happen next.
struct Step {
    enum Kind : uint8_t { go_on, hold, collect, refuse, answered, served, cut };

    /// Passes the request to an output. For a reply or a body, it lets them go on.
    static Step next(unsigned port = 0) { return {go_on, port}; }
    /// Holds the head, or the body's bytes, until `resume` returns another step.
    static Step wait() { return {hold, 0}; }
    /// Holds the head until its body is complete or has `limit` bytes, and then calls `resume`.
    static Step gather(size_t limit) { return {collect, limit}; }
    /// Answers with a short error of this HTTP status. It is `abort` if a reply has already passed
    /// the stage, or if the protocol has no such errors.
    static Step reply(unsigned status) { return {refuse, status}; }
    /// Ends the exchange so that the client sees that it was cut short.
    static Step abort() { return {cut, 0}; }

    Kind kind;
    size_t number;
};

/// An exchange belongs to one thread. Call its methods only from a stage's hooks.
class Exchange {
  public:
    Exchange(Client &client, Requester &requester, const Protocol &protocol);
    Exchange(const Exchange &) = delete;
    Exchange &operator=(const Exchange &) = delete;
    ~Exchange();

    /// The head of this type, such as `HttpRequest` or `HttpReply`, or null if there is none.
    template <typename T>
    T *find_head() const {
        Head *head = half(T::direction).head;
        return head && typeid(*head) == typeid(T) ? static_cast<T *>(head) : nullptr;
    }
    /// The same, but it throws if there is none.
    template <typename T>
    T &head() const {
        if (T *found = find_head<T>())
            return *found;
        throw std::logic_error("the exchange has no head of the type that a stage asked for");
    }
    /// The exchange's one `T`, which all stages share. It is made at its first use.
    template <typename T>
    T &meta() {
        for (const Object *object = _objects; object; object = object->previous)
            if (object->type && *object->type == typeid(T) && object->size == sizeof(T))
                return *static_cast<T *>(object->address);
        T &made = make<T>();
        _objects->type = &typeid(T);
        return made;
    }
    /// The one `T` of the client's connection. It is made at its first use.
    template <typename T>
    T &connection() {
        return *static_cast<T *>(
            attachment(typeid(T), []() -> std::shared_ptr<void> { return std::make_shared<T>(); }));
    }
    /// Makes an object that lives as long as the exchange.
    template <typename T, typename... Arguments>
    T &make(Arguments &&...arguments) {
        void *record = _arena.allocate(sizeof(Object), alignof(Object));
        T *made =
            new (_arena.allocate(sizeof(T), alignof(T))) T(std::forward<Arguments>(arguments)...);
        _objects =
            new (record) Object{_objects, static_cast<void *>(made),
                                [](void *object) { static_cast<T *>(object)->~T(); }, sizeof(T)};
        return *made;
    }
    /// Memory that lives as long as the exchange.
    std::pmr::memory_resource &arena() { return _arena; }
    /// A copy of the text in that memory.
    std::string_view keep(std::string_view text);

    const Endpoint &client_address() const;
    /// The address to which the client connected.
    const Endpoint &local_address() const;
    bool is_tls() const;

    /// Has `body` called for this direction. The first call comes when the head leaves the stage,
    /// even if no bytes have arrived by then.
    void want_body(Direction direction);
    /// The bytes that wait with a head, as after `Step::gather`.
    const Slices &gathered(Direction direction) const { return half(direction).pending; }
    /// Whether those are the whole body.
    bool is_gathered(Direction direction) const { return half(direction).is_complete; }
    /// Return this step to answer with a head that `make` gave. It replaces any reply that has not
    /// passed the stage yet.
    Step answer(Head &head, Slices body);
    /// From now on the stage gets no hook but `done`. What is in its queue is still sent.
    void leave();

    /// The state of the client's connection. The kernel is asked at most once in a round of the
    /// event loop, so it may be called for every write.
    const Path &path();
    /// The stage's queue, in which the reply's body then waits. The first call must come before the
    /// reply's head has left the stage.
    Queue &queue();

    /// Each of these four calls `resume` once. They are cancelled when the exchange ends.
    void set_timer(Time delay);
    /// Sends an HTTP request to a server of the pool. `answer` must be part of the stage's state.
    void call(Pool &pool, const Call &request, Answer &answer);
    /// The same, but through the stage's first output, as if the client had sent it.
    void call_next(const Call &request, Answer &answer);
    /// Runs `job` on another thread, and stores what it returns in `result`, which must be part of
    /// the stage's state. The job may outlive the exchange, so it must capture by value.
    template <typename Job, typename Result>
    void offload(Job job, Result &result) {
        offload([job = std::move(job), &result]() mutable -> std::function<void()> {
            return [value = job(), &result]() mutable { result = std::move(value); };
        });
    }

    /// Has ToServers use this pool in place of its own.
    void set_pool(Pool &pool) { _pool = &pool; }
    /// Has ToServers use this member of the pool. The reply is 503 if the pool has no such member.
    void set_server(std::string_view name) { _server = keep(name); }
    /// The server that was set, or the last one that was tried.
    std::string_view server() const { return _server; }

    uint64_t body_bytes(Direction direction) const { return half(direction).delivered; }
    /// Whether the head of a reply has reached the client's side.
    bool has_replied() const { return half(Direction::reply).is_through; }
    /// Whether the exchange ended before its reply was complete. It is for `done`.
    bool was_cut() const { return !half(Direction::reply).has_ended; }

    // The rest is for Weir's own framers, pools and stages.

    Client &client() const { return _client; }
    const Protocol &protocol() const { return _protocol; }
    /// The node whose hook is running.
    Node &node() const { return *_hops[_current].node; }
    Pool *pool() const { return _pool; }
    bool is_done() const { return _is_done; }
    bool has_responder() const { return _responder != nullptr; }
    /// Whether the end of the message has reached the far side.
    bool has_ended(Direction direction) const { return half(direction).has_ended; }
    size_t memory() const;

    void set_head(Direction direction, Head *head) { half(direction).head = head; }
    /// Takes more of a body from its sender. Bytes that come before `start` or `start_reply` travel
    /// with the head.
    void receive(Direction direction, Slices &bytes, bool last);
    void start(Node &first);
    /// Starts an exchange that passes no stage.
    void start(Responder &responder);
    /// Return this step to become the end of the request's path.
    Step serve(Responder &responder);
    /// Passes on a reply that is not the final one, such as HTTP's 103. No stage sees it.
    void pass_interim(const Head &head);
    void start_reply();
    /// Forgets a reply that has not been started.
    void discard_reply();
    /// The responder has done its part, and is not called again.
    void release_responder();
    /// Lets the request's body go on after its end, as after HTTP's 101.
    void reopen_request();
    /// Like `Step::reply` and `Step::abort`, for either end.
    void refuse(unsigned status);
    void abort();
    /// The responder has failed in mid-reply, and is not called again. What the stages' queues hold
    /// is still sent, and then the exchange is aborted.
    void cut_reply();

    /// The bytes that wait for the far side, or for a stage's queue if one comes before that.
    size_t backlog(Direction direction) const;
    /// Whether the sender must stop reading. If so, it is resumed once the backlog is small.
    bool must_pause(Direction direction);
    /// Has the sender resumed in that way, however small the backlog is now.
    void await_drain(Direction direction) { half(direction).is_paused = true; }
    /// The earlier exchange whose reply must be written before any of this one's, or null.
    const Exchange *awaited() const;
    /// Whether the request still waits in a stage, or for a connection to a server.
    bool is_unsent() const;
    /// The far side has written some of its backlog.
    void drained(Direction direction);
    /// Lets this much wait before the sender is paused.
    void read_ahead(Direction direction, size_t size) { half(direction).read_ahead = size; }
    /// The connection to which the kernel may move the body, if no stage wants it.
    Channel *bypass(Direction direction) const;
    void bypassed(Direction direction, size_t size);

    /// Adds work that ends with `complete`, or is cancelled with the stage that is running.
    void add(std::unique_ptr<Pending> work);
    /// Runs `last_step`, and calls the `resume` of the work's stage.
    void complete(Pending &work, const std::function<void()> &last_step = {});
    /// Returns a function that any thread may call once, to have `resume` called.
    std::function<void()> waker();

  private:
    friend class Queue;
    class Pump;

    struct Object {
        Object *previous;
        void *address;
        void (*destroy)(void *);
        size_t size;
        const std::type_info *type = nullptr; ///< only for `meta`
    };
    /// Bytes of a body that a stage has made wait.
    struct Held {
        Slices bytes;
        bool last = false;
        bool is_waiting = false;
    };
    /// A stage that the request has entered.
    struct Hop {
        Node *node;
        std::shared_ptr<StageBase> stage; ///< keeps the code of a replaced module loaded
        void *state = nullptr;
        std::array<Held *, 2> held{};
        Queue *queue = nullptr;
        std::array<bool, 2> wants_body{};
        bool has_left = false;
    };
    /// A part of a body's way, which ends at a queue or at the far side.
    struct Stretch {
        size_t waiting;
        size_t wanted; ///< what a stage has asked to be read ahead
    };
    /// The request or the reply.
    struct Half {
        Head *head = nullptr;
        Slices pending;    ///< the bytes that have caught up with the head
        size_t passed = 0; ///< the number of stages that the head has passed
        size_t gather_limit = 0;
        size_t read_ahead = 0;
        uint64_t delivered = 0;
        bool is_started = false;
        bool is_through = false;  ///< the head has reached the far side
        bool is_complete = false; ///< `pending` includes the end
        bool has_ended = false;
        bool is_paused = false;
    };
    /// Counts what the arena takes from the heap.
    class Overflow final : public std::pmr::memory_resource {
      public:
        size_t size = 0;

      private:
        void *do_allocate(size_t bytes, size_t alignment) override;
        void do_deallocate(void *address, size_t bytes, size_t alignment) override;
        bool do_is_equal(const memory_resource &other) const noexcept override {
            return this == &other;
        }
    };

    Half &half(Direction direction) { return _halves[static_cast<size_t>(direction)]; }
    const Half &half(Direction direction) const { return _halves[static_cast<size_t>(direction)]; }
    void *attachment(const std::type_info &type, std::shared_ptr<void> (*make)());
    void offload(std::function<std::function<void()>()> job);

    template <typename Hook>
    Step run(size_t hop, Hook hook);
    size_t hop_at(Direction direction, size_t passed) const;
    bool is_head_at(Direction direction, size_t hop) const;
    Step enter(Node &node);
    Step show_reply();
    void move_head(Direction direction, Step step);
    void deliver_head(Direction direction);
    bool show_body(Direction direction, size_t hop, Slices &bytes, bool &last);
    void move_body(Direction direction, size_t passed, Slices &bytes, bool last);
    void resume(size_t hop, Step step);
    void conclude(size_t hop, Step step);
    void reply_from(size_t hops, Step step);
    void end_hops(size_t kept);
    void finish_if_ended();
    Stretch stretch_from_sender(Direction direction) const;
    void resume_sender(Direction direction);

    Stretch stretch_before(size_t hop) const;
    void pass_queue(size_t hop, Slices &bytes, bool &last);
    bool release_queue(size_t hop, Slices &bytes);
    void wake_queues();
    void pump_queues();
    bool have_queues_work() const;

    Client &_client;
    Requester &_requester;
    const Protocol &_protocol;
    Responder *_responder = nullptr;
    Pool *_pool = nullptr;
    std::string_view _server;
    std::array<Half, 2> _halves;
    Head *_answer = nullptr;
    Slices *_answer_body = nullptr;
    size_t _current = 0;   ///< the hop whose hook is running
    size_t _open_hops = 0; ///< those that have not had their `done`
    bool _is_done = false;
    bool _is_pacing = false;
    bool _is_reply_cut = false;
    Pump *_pump = nullptr;
    Object *_objects = nullptr;
    std::vector<std::unique_ptr<Pending>> _pending;

    Overflow _overflow;
    alignas(std::max_align_t) std::array<std::byte, 3072> _first_memory;
    std::pmr::monotonic_buffer_resource _arena{_first_memory.data(), _first_memory.size(),
                                               &_overflow};
    std::pmr::vector<Hop> _hops{&_arena};
};

} // namespace weir::proxy
