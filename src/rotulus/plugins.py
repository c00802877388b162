"""All that a plugin may import, by its entry point group. The modules that these names come from are private."""

from rotulus.distill.extract import Extractor, claims_of
from rotulus.model.steps import Action, Call, Step, Voice
from rotulus.recall.embedders import Choice, Embedder, measured_baseline
from rotulus.sources.connectors import Item, Option, Reach, Source, Unguarded
from rotulus.sources.transcripts.files import modified
from rotulus.sources.transcripts.files import whole as whole_file
from rotulus.sources.transcripts.jsonl import records as json_lines
from rotulus.sources.transcripts.reader import Reader, Skipped, Transcript
from rotulus.sources.transcripts.recorder import Recorder

# rotulus.readers
__all__ = ["Reader", "Recorder", "Skipped", "Transcript", "json_lines", "modified", "whole_file"]
# rotulus.extractors
__all__ += ["Action", "Call", "Extractor", "Step", "Voice", "claims_of"]
# rotulus.embedders
__all__ += ["Choice", "Embedder", "measured_baseline"]
# rotulus.connectors
__all__ += ["Item", "Option", "Reach", "Source", "Unguarded"]
