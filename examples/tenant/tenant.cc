// Sends each request to the server that a directory service names for its host.
#include <weir/proxy.hh>

using namespace weir::proxy;

/// Each exchange has one.
struct Lookup {
    Answer answer;
};

/// Each thread has one. Its argument is the name of the directory's ServerPool.
class Tenant : public Stage<Lookup> {
  public:
    explicit Tenant(StageContext &context) : _directory(context.pool(context.arguments().at(0))) {}

    Step request(Exchange &x, Lookup &lookup) override {
        Call call;
        call.target = "/tenant";
        call.host = x.head<HttpRequest>().host();
        call.timeout = 2 * weir::second;
        x.call(_directory, call, lookup.answer);
        return Step::wait(); // Only this exchange waits.
    }

    Step resume(Exchange &x, Lookup &lookup) override {
        if (lookup.answer.status == 404)
            return respond(x, 404, "There is no such tenant.\n");
        const std::string &text = lookup.answer.body;
        const std::string server = text.substr(0, text.find_first_of("\r\n"));
        if (!lookup.answer.ok() || server.empty())
            return Step::reply(503);
        x.set_server(server);
        return Step::next();
    }

  private:
    Pool &_directory;
};

WEIR_STAGE(Tenant);
