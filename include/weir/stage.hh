// A step of a proxy's pipeline, and what it can ask of its host.
#pragma once

#include <string>
#include <vector>

#include "weir/exchange.hh"

namespace weir::proxy {

/// A ServerPool, as one thread sees it.
class Pool {
  public:
    virtual const std::string &name() const = 0;
    /// The members that are in service, as `address:port`.
    virtual std::vector<std::string> servers() = 0;

  protected:
    ~Pool() = default;
};

/// A module's constructor may take this and keep it.
class StageContext {
  public:
    /// The values of its element's ARGUMENT keywords.
    virtual const std::vector<std::string> &arguments() const = 0;
    /// The ServerPool of this name. Throws if there is none.
    virtual Pool &pool(std::string_view name) = 0;
    /// The present value of `/weir/config/KEY` in the etcd of the graph's Membership.
    virtual std::optional<std::string> setting(std::string_view key) const = 0;
    /// The time on a steady clock.
    virtual Time now() const = 0;

  protected:
    ~StageContext() = default;
};

/// What the runtime calls. Derive from `Stage`.
class StageBase {
  public:
    virtual ~StageBase() = default;

    /// A server has joined or left the pool, or has been taken out of service or brought back.
    virtual void members_changed(Pool &) {}
    /// It is called about ten times a second, for upkeep.
    virtual void tick() {}

  private:
    friend class Exchange;
    virtual void *make_state(Exchange &) = 0;
    virtual Step on_request(Exchange &, void *state) = 0;
    virtual Step on_reply(Exchange &, void *state) = 0;
    virtual Step on_body(Exchange &, void *state, Direction, Slices &, bool last) = 0;
    virtual Step on_resume(Exchange &, void *state) = 0;
    virtual Step on_drained(Exchange &, void *state) = 0;
    virtual void on_done(Exchange &, void *state) = 0;
};

struct NoState {};

/// Each thread has one object of a stage, and each exchange that enters it gets one `State`. An
/// exception from a hook ends only its exchange, with 500 if that is still possible.
template <typename State = NoState>
class Stage : public StageBase {
  public:
    virtual Step request(Exchange &, State &) { return Step::next(); }
    /// It is called for the replies that come from later stages.
    virtual Step reply(Exchange &, State &) { return Step::next(); }
    /// It is called after `want_body`, and may change the bytes. After `Step::wait` they stay here
    /// and further ones join them, until `resume` returns `next` and this is called with them all.
    virtual Step body(Exchange &, State &, Direction, Slices & /*bytes*/, bool /*last*/) {
        return Step::next();
    }
    /// A timer, a call or a job has ended, or a body has been gathered.
    virtual Step resume(Exchange &, State &) { return Step::next(); }
    /// Bytes have left the stage's queue. Any step but `next` cuts the reply short.
    virtual Step drained(Exchange &, State &) { return Step::next(); }
    /// It is called exactly once for each `request`.
    virtual void done(Exchange &, State &) {}

  private:
    static State &of(void *state) { return *static_cast<State *>(state); }

    void *make_state(Exchange &x) final { return &x.make<State>(); }
    Step on_request(Exchange &x, void *state) final { return request(x, of(state)); }
    Step on_reply(Exchange &x, void *state) final { return reply(x, of(state)); }
    Step on_body(Exchange &x, void *state, Direction direction, Slices &bytes, bool last) final {
        return body(x, of(state), direction, bytes, last);
    }
    Step on_resume(Exchange &x, void *state) final { return resume(x, of(state)); }
    Step on_drained(Exchange &x, void *state) final { return drained(x, of(state)); }
    void on_done(Exchange &x, void *state) final { done(x, of(state)); }
};

} // namespace weir::proxy
