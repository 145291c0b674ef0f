"""The model file as a JSON Schema, for editors. Reading a model does not use it."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

Name: TypeAlias = str | int
Number: TypeAlias = Annotated[float | str, Field(description="A number, or text such as 19/40 or 47.5%.")]
Names: TypeAlias = PositiveInt | Annotated[list[Name], Field(min_length=1)]
Numbers: TypeAlias = list[Number] | dict[str, Number]
Cell: TypeAlias = tuple[NonNegativeInt, NonNegativeInt]
Array: TypeAlias = list[list[Number]] | list[list[list[Number]]]


def _key(description: str) -> Any:
    return Field(None, description=description)


class Transition(BaseModel):
    model_config = ConfigDict(extra="forbid")

    state: Name
    action: Name | None = None
    next: Name | None = _key("The next state. A transition that is done may name none.")
    probability: Number
    reward: Number = 0
    done: bool = Field(False, description="Whether the episode ends with this transition.")


class ModelFile(BaseModel):
    model_config = ConfigDict(extra="forbid", title="mdpsym model file")

    schema_address: str | None = Field(None, alias="$schema")
    name: str | None = None
    description: str | None = None
    gamma: Annotated[float, Field(ge=0, le=1)] | str | None = _key("The discount.")
    states: Names | None = _key("A count or a list of names.")
    actions: Names | None = _key("A count or a list of names.")
    transitions: list[Transition] | Array | dict[str, dict[str, Any]] = Field(
        description="Records; [state][next] or [state][action][next], as an array or as nested mappings."
    )
    rewards: Numbers | Array | dict[str, Numbers] | None = _key(
        "[state] (paid on leaving), [state][action], or shaped like the transitions."
    )
    policy: Literal["uniform"] | list[Name | Numbers | None] | dict[str, Name | Numbers | None] | None = _key(
        "For each state, one action or the probability of each action."
    )
    start: Name | Numbers | None = _key("A state, or the probability of each state.")
    terminal: list[Name] | list[bool] | None = _key("The terminal states, or a mask.")
    time_limit: PositiveInt | None = _key("The steps after which an episode is cut.")
    weights: Numbers | None = _key("The weight of each state, in place of the stationary one.")
    features: Numbers | list[list[Number]] | dict[str, list[Number]] | None = _key("[state][feature].")
    observations: list[Any] | dict[str, Any] | None = _key("[state][...]: what a network sees in each state.")
    grid: list[Cell] | dict[str, Cell] | None = _key("[state][row, column], for pictures.")
    logged_steps: list[tuple[int, int, int, int, int]] | None = _key(
        "[step][state, action, next, done, episode]: the log that the model was estimated from."
    )
    logged_time_limit: PositiveInt | None = _key("The time limit under which those steps were taken.")


def model_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **ModelFile.model_json_schema()}
