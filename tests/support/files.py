"""Small files, in the forms that users bring."""

import io
import tempfile
import zipfile

import pandas as pd


def as_bytes(file):
    """A frame goes as Parquet. An open file is left as it is."""
    if isinstance(file, pd.DataFrame):
        return file.to_parquet()
    return file.encode() if isinstance(file, str) else file


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(sheets):
    import xlsxwriter

    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, [None if pd.isna(cell) else cell for cell in row])
    return buffer.getvalue()


def stata(frame, version=118, **options):
    frame.to_stata(buffer := io.BytesIO(), write_index=False, version=version, **options)
    return buffer.getvalue()


def sas_transport(frame, **options):
    import pyreadstat

    with tempfile.NamedTemporaryFile() as file:
        pyreadstat.write_xport(frame, file.name, **options)
        return file.read()
