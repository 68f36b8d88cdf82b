# An image with the drover command and a sample task module. docs/deployment.md shows one for your own tasks.
ARG NODE_IMAGE=node:22-bookworm-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /source
COPY . .
RUN npm install --ignore-scripts && npm pack

FROM ${NODE_IMAGE}
ENV NODE_ENV=production PATH=/app/node_modules/.bin:$PATH
WORKDIR /app
COPY deploy/app/ ./
COPY --from=build /source/drovermq-*.tgz /tmp/
RUN npm install --ignore-scripts /tmp/drovermq-*.tgz && npm cache clean --force

USER node
EXPOSE 7420 9464
# No shell and no npm in between, so that SIGTERM reaches the worker and it drains.
ENTRYPOINT ["drover"]
CMD ["worker", "tasks.ts"]
