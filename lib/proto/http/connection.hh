// One HTTP connection in the application layer. It passes what the parser finds on to the rules, to
// the transactions and to the nested streams.
#pragma once

#include "proto/http/files.hh"
#include "proto/http/nested_streams.hh"
#include "proto/http/parser.hh"
#include "proto/http/transactions.hh"
#include "proto/summary_pool.hh"

namespace weir::proto {

class HttpConnection final : public Parser {
  public:
    explicit HttpConnection(ParserContext &context);
    ~HttpConnection() override;

    void data(Direction direction, const Chunk &chunk, ParserContext &context) override;
    void close(Direction direction, const Chunk &end, ParserContext &context) override;
    void end(ParserContext &context) override;
    void expect_data(Direction direction) const override;
    void early_segment(ParserContext &context) override;
    const Transaction *summary() const override;
    Transaction *current_transaction(Direction direction, Arena &arena) const override;
    ParserPosition position(Direction direction) const override;

  private:
    class Handler;
    struct Shared {
        explicit Shared(ParserBudget &budget)
            : parser(budget.limits, budget.counters), transactions(budget) {}

        HttpParser parser;
        SummaryPool<HttpTransactions> transactions;
        HttpDetail described; ///< what `summary` last returned
    };

    void end_messages(ParserContext &context);
    void abandon_body(Direction direction, ParserContext &context);

    Shared &_shared;
    HttpFlow _flow{};
    PoolHandle _transactions{};
    /// By direction: where the tunnel of an accepted CONNECT begins, until a head shows that it carries
    /// HTTP; otherwise 0.
    std::array<uint64_t, 2> _tunnel_starts{};
    BodyStreams _bodies;
    std::unique_ptr<TunnelStream> _tunnel;            ///< null until a message asks for one
    std::array<std::unique_ptr<BodyFiles>, 2> _files; ///< by direction, while a body is being read
};

} // namespace weir::proto
