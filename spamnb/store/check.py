"""Verifying a model's counts against its record of messages."""

from spamnb.store.counts import Counts, field_totals, spectrum_of
from spamnb.store.records import Summary, count_records, in_batches
from spamnb.store.store import Store


def find_faults(store: Store) -> list[str]:
    if store.database.exists() and (faults := store.database.faults()):
        return faults
    expected, summary = Counts(), Summary()
    with store.reading() as view:
        stored = view.evidence(None)
        for batch in in_batches(view.records()):
            expected.add(count_records(batch, [record.weight for record in batch], 1, summary))
    agreements = {
        "token counts": (stored.counts.to_bytes(), expected.to_bytes()),
        "message counts": (stored.summary.messages, summary.messages),
        "message weights": (stored.summary.weights, summary.weights),
        "totals": (stored.summary.totals, field_totals(expected).tolist()),
        "number of tokens": (stored.summary.tokens, len(expected.keys)),
        "counts of counts": (
            stored.spectrum.to_bytes(),
            spectrum_of(expected.keys, expected.values).to_bytes(),
        ),
    }
    return [f"wrong {name}" for name, (found, wanted) in agreements.items() if found != wanted]
