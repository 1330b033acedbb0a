from .bayes import likelihoods as likelihoods
from .bayes import priors as priors
from .errors import BootjackError as BootjackError
from .errors import BootjackWarning as BootjackWarning
from .probability import Box as Box
from .probability import dist as dist
from .schedules import Schedule as Schedule
from .schedules import mechanisms as mechanisms
