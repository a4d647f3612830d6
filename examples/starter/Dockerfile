FROM node:22-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
COPY vendor vendor
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-slim
WORKDIR /app
COPY --from=build /app .
ENV NODE_ENV=production
ENV PATH=/app/node_modules/.bin:$PATH
ENV SEAMLINE_RUN_DIR=/tmp/seamline
ENV SEAMLINE_BIND=0.0.0.0
# The admin port listens on the container's own loopback. Reach it with: docker compose exec host-1 seamline status
ENV SEAMLINE_ADMIN_PORT=9400
USER node
EXPOSE 3000
HEALTHCHECK --interval=5s --start-period=60s CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.SEAMLINE_ADMIN_PORT}/readyz`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
CMD ["seamline", "host", ".", "--page", "dist"]
