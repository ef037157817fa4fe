"""Response selection: which responses are dynamic, ancillary or static (Khare and Su)."""

from xysieve.roles.bootstrap import RoleBootstrap, bootstrap_roles
from xysieve.roles.lasso import Penalties
from xysieve.roles.result import ROLES, Contrast, ResponseFit
from xysieve.roles.select import METHODS, select_responses
from xysieve.roles.tables import coefficient_table, response_table, roles_in_order

__all__ = [
    "METHODS",
    "ROLES",
    "Contrast",
    "Penalties",
    "ResponseFit",
    "RoleBootstrap",
    "bootstrap_roles",
    "coefficient_table",
    "response_table",
    "roles_in_order",
    "select_responses",
]
