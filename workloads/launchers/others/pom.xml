<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the jars of launchers that need no build. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>sidelight.tests</groupId>
  <artifactId>others</artifactId>
  <version>1.0</version>
  <dependencies>
    <dependency>
      <groupId>io.vertx</groupId>
      <artifactId>vertx-core</artifactId>
      <version>4.5.14</version>
    </dependency>
    <dependency>
      <groupId>org.clojure</groupId>
      <artifactId>clojure</artifactId>
      <version>1.12.0</version>
    </dependency>
    <dependency>
      <groupId>io.ktor</groupId>
      <artifactId>ktor-server-cio-jvm</artifactId>
      <version>3.1.3</version>
    </dependency>
    <dependency>
      <groupId>org.playframework</groupId>
      <artifactId>play-pekko-http-server_2.13</artifactId>
      <version>3.0.7</version>
    </dependency>
    <dependency>
      <groupId>org.playframework</groupId>
      <artifactId>play-guice_2.13</artifactId>
      <version>3.0.7</version>
    </dependency>
  </dependencies>
</project>
