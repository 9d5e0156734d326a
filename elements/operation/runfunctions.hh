#ifndef WEIR_RUNFUNCTIONS_HH
#define WEIR_RUNFUNCTIONS_HH
#include <click/timer.hh>
#include "../base/eventelement.hh"
CLICK_DECLS

namespace weir::apps {
class FunctionFolder;
}

/*
=c

RunFunctions(EVENT, FOLDER [, I<keywords>])

=s flow

runs monitors that are added, replaced and removed while packets flow

=d

A filter that passes each event to the functions in FOLDER, one after the other. A function is a C++
class that was compiled into a file F<NAME.so>, or F<NUMBER-NAME.so> to set its place in the order.
It may give verdicts, set a timer, raise this filter's event, and describe fields, which logs and
expressions know as NAME_FIELD. docs/functions.md is the guide.

The folder is read again at SIGHUP: see FlowClassifier. No flow ends and no packet is lost, and a
replacement can take over what its predecessor knew of each flow. If any file is bad, or was built for
another version of Weir, all functions stay as they were.

Keyword arguments are:

=over 8

=item EVENT

A filter, or any event of a dispatcher but C<timer>.

=item FOLDER

It may be empty, and holds at most 64 functions. Whoever can write to it can run code in this
process.

=item ALSO

Further events of the dispatcher, such as C<start end>, for the functions that ask for them. Default
is none.

=item FIELDS

The functions' fields that an EventFilter may name, such as C<quota_bytes>. A FlowLog takes all of
them without this. Default is none.

=item HISTORY

How many delivered bytes of each stream the functions may peek back at. Default is 0.

=item SENDS

Boolean. Whether the functions may send packets and reset flows. The classifier then needs its
outputs 1 and 2. Default is false.

=back

=h functions read-only

The names of the functions in force, in order, one a line.

=h faults read-only

The number of exceptions that have left a function.

=e

  run :: RunFunctions(all.data, functions, ALSO end);
  AlertLog(run);
  FlowLog(all.end, WITH run);

=a

FlowClassifier, EventDispatcher, AlertLog, FlowLog
*/
class RunFunctions : public EventElement {
  public:
    RunFunctions();
    ~RunFunctions() override;

    const char *class_name() const override { return "RunFunctions"; }
    int configure(Vector<String> &conf, ErrorHandler *errh) override;
    int initialize(ErrorHandler *errh) override;
    void add_handlers() override;
    void run_timer(Timer *) override;

    std::unique_ptr<weir::Subscriber> make_subscriber(const weir::Options &options) override;
    std::function<void()> reload() override;
    bool is_filter() const override { return true; }
    weir::EventSet also_needs() const override { return _also; }
    void declare(weir::Subscription &subscription) const override;
    bool injects() const override { return _sends; }
    std::vector<std::string> fields() const override { return _fields; }
    std::function<void()> inherit(EventElement &old) override;

  private:
    int read_also(ErrorHandler *errh);
    std::string functions() const;
    std::string faults() const;

    String _path;
    String _also_names;
    weir::EventSet _also;
    std::vector<std::string> _fields;
    uint64_t _history = 0;
    bool _sends = false;
    std::unique_ptr<weir::apps::FunctionFolder> _folder;
    Timer _timer{this};
};

CLICK_ENDDECLS
#endif
