from .api.cameras import adapt as adapt
from .api.learning import learn as learn
from .api.research import angular_error as angular_error
from .api.research import evaluate as evaluate
from .api.research import fuse as fuse
from .api.stills import correct as correct
from .api.stills import estimate as estimate
from .api.stills import estimate_series as estimate_series
from .api.stills import lut as lut
from .api.tracker import Tracker as Tracker
from .api.training import train as train
from .balance.taste import Taste as Taste
from .core.camera import Camera as Camera
from .core.image import Image as Image
from .core.light import Alternative as Alternative
from .core.light import Estimate as Estimate
from .errors import EncodingError as EncodingError
from .errors import Error as Error
from .errors import InputError as InputError
from .errors import MissingExtraError as MissingExtraError
from .errors import ModelError as ModelError
from .errors import OutputError as OutputError

__version__: str
