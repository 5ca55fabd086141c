from .cli.display import verbose as verbose
from .commands.demo import demo as demo
from .commands.doctor import doctor as doctor
from .commands.evaluate import evaluate as evaluate
from .commands.explain import explain as explain
from .commands.predict import predict as predict
from .commands.read import read as read
from .commands.scan import scan as scan
from .commands.score_sets import score_sets as score_sets
from .commands.search import search as search
from .commands.simulate import simulate as simulate
from .data.cohort import Cohort as Cohort
from .data.genotypes import Genotypes as Genotypes
from .errors import BackendError as BackendError
from .errors import GpugaError as GpugaError
from .errors import InputError as InputError
from .errors import OutputError as OutputError
from .errors import ResourceError as ResourceError
from .errors import SettingsError as SettingsError
from .estimators import BoostModeSVC as BoostModeSVC
from .estimators import MarkerSelector as MarkerSelector
from .estimators import SubgroupSVC as SubgroupSVC
from .prepare.arrays import from_arrays as from_arrays
from .results.loading import load as load
from .results.result import Result as Result

__version__: str
