// Chooses a request's output by its host and path.
#pragma once

#include "proxy/core/latest.hh"
#include "weir/http_head.hh"
#include "weir/stage.hh"

namespace weir::proxy {

class Routes {
  public:
    static constexpr size_t max_patterns = 4096;

    /// Takes the patterns of each output, separated by spaces. Throws `std::invalid_argument`.
    explicit Routes(const std::vector<std::string> &outputs);

    /// `host` may have a port.
    std::optional<unsigned> find(std::string_view host, std::string_view path, bool is_loose) const;
    /// As it was given, with commas between the outputs.
    const std::string &text() const { return _text; }

  private:
    struct Pattern {
        /// A name, or a suffix that begins with a dot, or nothing for any host.
        std::string host;
        std::string prefix;
        std::string loose_prefix;
        unsigned output;
    };

    void add(std::string_view word, unsigned output);

    std::vector<Pattern> _patterns; ///< the most specific first
    std::string _text;
};

class RouteStage final : public Stage<> {
  public:
    explicit RouteStage(std::shared_ptr<const Latest<Routes>> latest)
        : _latest(std::move(latest)) {}

    Step request(Exchange &x, NoState &) override;

  private:
    std::shared_ptr<const Latest<Routes>> _latest;
    std::shared_ptr<const Routes> _routes;
    unsigned _generation = 0;
};

} // namespace weir::proxy
