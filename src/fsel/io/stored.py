"""Parquet and the files of statistical packages. Each library is imported only for its own kind of file."""

import io
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from fsel.algebra.linalg import Array
from fsel.diagnostics import DataError, FselError, listing
from fsel.diagnostics.extras import need
from fsel.io.cells import tidy
from fsel.io.table import DataTable

PACKAGE_READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


class ColumnTable(DataTable):
    """A file that stores its columns by name. It is held as bytes, and a column is decoded when first asked for."""

    def __init__(self, content: bytes, name: str, suffix: str) -> None:
        self.name, self._content, self._suffix = name, content, suffix
        self._values: dict[int, Any] = {}
        with reading(name, f"a {suffix} file"):
            self._stored_names = self._read_names()
        self.columns = [tidy(column) for column in self._stored_names]

    @abstractmethod
    def _read_names(self) -> list[str]: ...

    @abstractmethod
    def _read_columns(self, names: list[str]) -> Mapping[str, Any]: ...

    def cells(self, column: int) -> Sequence[object]:
        (values,) = self._decoded([column])
        return values.to_pylist() if hasattr(values, "to_pylist") else list(values)

    def place(self, row: int) -> str:
        return f"row {row + 1}"

    @cached_property
    def size(self) -> int:
        return len(next(iter(self._values.values()))) if self._values else self._row_count()

    @abstractmethod
    def _row_count(self) -> int: ...

    def plain_numbers(self, columns: Sequence[int]) -> Array | None:
        arrays = [np.asarray(values) for values in self._decoded(columns)]
        return np.array(arrays, dtype=float).T if all(array.dtype.kind in "fiub" for array in arrays) else None

    def _decoded(self, columns: Sequence[int]) -> list[Any]:
        if wanted := {column: self._stored_names[column] for column in columns if column not in self._values}:
            with reading(f"the values of {listing(wanted.values())} in {self.name}", f"a {self._suffix} file"):
                found = self._read_columns(list(wanted.values()))
            self._values |= {column: found[name] for column, name in wanted.items()}
        return [self._values[column] for column in columns]


class PackageTable(ColumnTable):
    """SPSS, Stata and SAS. Codes are read, not their labels, and values that the file declares missing are missing."""

    def _read(self, **options: Any) -> Any:
        import pyreadstat

        reader = getattr(pyreadstat, PACKAGE_READERS[self._suffix])
        return reader(io.BytesIO(self._content), output_format="dict", **options)

    def _read_names(self) -> list[str]:
        return list(self._read(metadataonly=True)[1].column_names)

    def _read_columns(self, names: list[str]) -> Mapping[str, Any]:
        return self._read(usecols=names)[0]

    def _row_count(self) -> int:
        with reading(self.name, f"a {self._suffix} file"):
            return self._read(usecols=self._stored_names[:1], disable_datetime_conversion=True)[1].number_rows


class ParquetTable(ColumnTable):
    def _file(self) -> Any:
        return need("pyarrow.parquet", "parquet", "Reading Parquet").ParquetFile(io.BytesIO(self._content))

    def _read_names(self) -> list[str]:
        return list(self._file().schema_arrow.names)

    def _read_columns(self, names: list[str]) -> Mapping[str, Any]:
        return self._file().read(names, use_threads=False)

    def _row_count(self) -> int:
        return self._file().metadata.num_rows


@contextmanager
def reading(name: str, kind: str, remedy: str = "Save it again, or export it as CSV.") -> Iterator[None]:
    """The libraries raise errors of many types for a damaged file."""
    try:
        yield
    except (FselError, MemoryError):
        raise
    except Exception as error:
        raise DataError("unreadable-file", f"Cannot read {name} as {kind}: {str(error).rstrip('.')}.", remedy) from None
