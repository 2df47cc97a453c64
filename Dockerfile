FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /pontoon ./broker/cmd/pontoon && mkdir /data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /pontoon /pontoon
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
# Beyond loopback the broker wants --tls-cert and --tls-key, or --allow-plaintext.
ENV PONTOON_DATA_DIR=/data PONTOON_ADMIN_LISTEN=:8080 PONTOON_REST_LISTEN=:9000 PONTOON_MQTT_LISTEN=:1883
VOLUME /data
EXPOSE 8080 9000 1883
ENTRYPOINT ["/pontoon"]
CMD ["serve"]
