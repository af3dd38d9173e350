#include "gbio/polish.hpp"

#include <charconv>
#include <cmath>

#include "host/io/error.hpp"
#include "host/polish/load.hpp"
#include "host/polish/round.hpp"

namespace gbio {
namespace detail::polish {
namespace {

void validate(const std::vector<Device>& devices, const PolishSink& sink,
              const PolishOptions& options) {
  if (devices.empty()) refuse("polish", "devices is empty");
  if (!sink) refuse("polish", "sink is empty");
  if (options.window_length < 1 || options.window_length > kPoaMaxLength) {
    refuse("polish", "window_length is ", options.window_length, ", outside 1 to ", kPoaMaxLength);
  }
  if (std::isnan(options.quality_threshold)) refuse("polish", "quality_threshold is not a number");
  if (std::isnan(options.error_threshold)) refuse("polish", "error_threshold is not a number");
  // An empty call checks the scores before the files are loaded.
  try {
    poa_consensus(Context{Device::cpu(1)}, {}, {.scores = options.scores});
  } catch (const InvalidArgument& error) {
    const std::string_view message = error.what();
    refuse("polish", message.substr(message.find(": ") + 2));
  }
  if (options.method != PolishMethod::accurate && (options.qualities || options.changes)) {
    refuse("polish", options.qualities ? "qualities" : "changes", " needs the accurate method");
  }
}

void validate_mapping(Form form, const PolishOptions& options) {
  const std::string& preset = options.preset;
  if (options.rounds < 1) refuse("polish", "rounds is ", options.rounds, ", below 1");
  if (form != Form::reads && (options.rounds > 1 || !preset.empty())) {
    refuse("polish", preset.empty() ? "rounds" : "preset",
           " is only for reads that gbio maps itself");
  }
  if (!preset.empty() && preset != "map-ont" && preset != "map-hifi" && preset != "map-pb") {
    refuse("polish", "preset is ", io::quote(preset), ", not map-ont, map-hifi or map-pb");
  }
}

Inputs prepared(Inputs inputs) {
  inputs.prepare();
  return inputs;
}

}  // namespace

int Request::threads() const {
  int sum = 0;
  for (const Device& device : devices) sum += device.threads();
  return sum;
}

PolishMethod method_of(Form form, const PolishOptions& options) {
  return options.method.value_or(form == Form::overlaps ? PolishMethod::racon
                                                        : PolishMethod::accurate);
}

PolishSummary polish_inputs(Request request, const Inputs& inputs, const PolishSink& sink) {
  request.options.method = method_of(inputs.form, request.options);
  validate(request.devices, sink, request.options);
  validate_mapping(inputs.form, request.options);
  const auto polish_overlaps_form = [&] {
    Round round{request};
    load_overlaps_form(round.job(), inputs, request.share(), request.threads());
    return round.run(sink);
  };
  PolishSummary summary = inputs.form == Form::reads ? polish_reads_form(request, inputs, sink)
                          : inputs.form == Form::alignments
                              ? polish_alignments_form(request, inputs, sink)
                              : polish_overlaps_form();
  summary.warnings.insert(summary.warnings.begin(), inputs.warnings.begin(), inputs.warnings.end());
  return summary;
}

}  // namespace detail::polish

std::string PolishedSequence::header() const {
  const double share = windows > 0 ? static_cast<double>(polished_windows) / windows : 0;
  char digits[32];
  const auto end =
      std::to_chars(digits, digits + sizeof digits, share, std::chars_format::fixed, 6);
  return name + " LN:i:" + std::to_string(bases.size()) + " RC:i:" + std::to_string(overlaps) +
         " XC:f:" + std::string{digits, end.ptr};
}

using detail::polish::Form;
using detail::polish::inputs_of;
using detail::polish::polish_inputs;
using detail::polish::prepared;

PolishSummary polish(const std::vector<Device>& devices, const PolishFiles& files,
                     const PolishSink& sink, const PolishOptions& options) {
  return polish_inputs({devices, options}, inputs_of(files), sink);
}

PolishSummary polish(const std::vector<Device>& devices, const PolishData& data,
                     const PolishSink& sink, const PolishOptions& options) {
  return polish_inputs({devices, options}, inputs_of(data), sink);
}

PolishSummary polish_with_reads(const std::vector<Device>& devices, const std::string& draft,
                                const std::vector<std::string>& reads, const PolishSink& sink,
                                const PolishOptions& options, const std::string& reference) {
  const auto inputs = prepared(
      {.form = Form::reads, .draft = {{{draft}}}, .reads = {{reads}}, .reference = reference});
  return polish_inputs({devices, options}, inputs, sink);
}

PolishSummary polish_with_reads(const std::vector<Device>& devices,
                                Span<const PolishSequence> draft, Span<const PolishSequence> reads,
                                const PolishSink& sink, const PolishOptions& options) {
  const auto inputs = prepared({.form = Form::reads, .draft = {{}, draft}, .reads = {{}, reads}});
  return polish_inputs({devices, options}, inputs, sink);
}

PolishSummary polish_with_alignments(const std::vector<Device>& devices, const std::string& draft,
                                     const std::string& alignments, const PolishSink& sink,
                                     const PolishOptions& options, const std::string& reference) {
  const auto inputs = prepared({.form = Form::alignments,
                                .draft = {{{draft}}},
                                .alignments = {{{alignments}}},
                                .reference = reference});
  return polish_inputs({devices, options}, inputs, sink);
}

PolishSummary polish_with_alignments(const std::vector<Device>& devices,
                                     Span<const PolishSequence> draft,
                                     Span<const PolishAlignment> alignments, const PolishSink& sink,
                                     const PolishOptions& options) {
  const auto inputs =
      prepared({.form = Form::alignments, .draft = {{}, draft}, .alignments = {{}, alignments}});
  return polish_inputs({devices, options}, inputs, sink);
}

}  // namespace gbio
