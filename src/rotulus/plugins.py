"""All that a plugin may import, by its entry point group. The modules that these names come from are private."""

from rotulus.core.values.embedder import Embedder
from rotulus.core.values.steps import Action, Call, Step, Voice
from rotulus.documents.connectors.providers import Item, Option, Reach, Source, Unguarded
from rotulus.facts.extract import Extractor, claims_of
from rotulus.project.transcripts.files import modified
from rotulus.project.transcripts.files import whole as whole_file
from rotulus.project.transcripts.jsonl import records as json_lines
from rotulus.project.transcripts.reader import Reader, Skipped, Transcript
from rotulus.project.transcripts.recorder import Recorder
from rotulus.search.embedders import Choice, measured_baseline

# rotulus.readers
__all__ = ["Reader", "Recorder", "Skipped", "Transcript", "json_lines", "modified", "whole_file"]
# rotulus.extractors
__all__ += ["Action", "Call", "Extractor", "Step", "Voice", "claims_of"]
# rotulus.embedders
__all__ += ["Choice", "Embedder", "measured_baseline"]
# rotulus.connectors
__all__ += ["Item", "Option", "Reach", "Source", "Unguarded"]
