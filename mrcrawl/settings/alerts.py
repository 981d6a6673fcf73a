"""The settings of alerts."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from mrcrawl.settings.values import File, Listed, Secret, Section


class AlertRule(Section):
    """What one alert is about, and where it goes."""

    query: str = ""
    """As in `mrcrawl search`, or `*` for every notice."""
    health: bool = False
    """Tell of sites that need a look, instead of notices."""
    to: Annotated[tuple[Secret, ...], Listed] = ()
    """Apprise addresses."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.health == bool(self.query.strip()):
            raise ValueError('give either a query ("*" for every notice) or health = true')
        if not self.to:
            raise ValueError('say where it goes: to = [{ env = "VARIABLE" }]')
        return self


class AlertSettings(Section):
    alerts: dict[str, AlertRule] = Field(default_factory=dict)
    """What `mrcrawl notify` sends to whom, by name."""
    alert_sheet: File | None = None
    """A spreadsheet of further alerts, with the columns name, query and to."""
    mail_server: Secret | None = None
    """The Apprise address through which the plain e-mail addresses of `alert_sheet` are reached."""
