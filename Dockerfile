FROM python:3.12-slim
ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1 PATH=/opt/crosscut/bin:$PATH

# `cpu` or `cuda`. The CUDA build carries its own libraries, and needs only the host's driver.
ARG TORCH=cpu
COPY scripts/install-torch /tmp/install-torch
RUN python -m venv /opt/crosscut && UV_NO_CACHE=1 /tmp/install-torch /opt/crosscut/bin/python "$TORCH"

COPY . /tmp/source
RUN pip install /tmp/source && rm -r /tmp/source && useradd --create-home --uid 10001 crosscut

USER 10001
WORKDIR /home/crosscut
EXPOSE 8000
ENTRYPOINT ["crosscut"]
CMD ["api", "--host", "0.0.0.0", "--port", "8000"]
