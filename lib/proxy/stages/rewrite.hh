// Changes the heads of requests and replies, or answers requests with a fixed reply.
#pragma once

#include "weir/http_head.hh"
#include "weir/stage.hh"

namespace weir::proxy {

struct Field {
    /// Reads `Name: value`, or only a name. Throws `std::invalid_argument`.
    Field(std::string_view text, bool has_value);

    std::string name;
    std::string value;
};

/// They apply in this order.
struct FieldEdits {
    void apply(Headers &headers) const;

    std::vector<Field> removed;
    std::vector<Field> replaced;
    std::vector<Field> added;
};

struct Rewrite {
    /// Throws `std::invalid_argument`.
    void check() const;

    FieldEdits request;
    FieldEdits reply;
    std::string host;
    std::string old_prefix;
    std::string new_prefix;
};

class RewriteStage final : public Stage<> {
  public:
    explicit RewriteStage(Rewrite rewrite) : _rewrite(std::move(rewrite)) {}

    Step request(Exchange &x, NoState &) override;
    Step reply(Exchange &x, NoState &) override;

  private:
    Rewrite _rewrite;
};

struct FixedReply {
    unsigned status = 200;
    std::string text;
    FieldEdits fields;
    /// What goes before the request's target in `Location`, or `https` for its own host.
    std::string redirect;
};

class RespondStage final : public Stage<> {
  public:
    explicit RespondStage(FixedReply reply) : _reply(std::move(reply)) {}

    Step request(Exchange &x, NoState &) override;

  private:
    FixedReply _reply;
};

} // namespace weir::proxy
