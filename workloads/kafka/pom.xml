<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the jars of the broker that the benchmark profiles, and of its client. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>sidelight.tests</groupId>
  <artifactId>traffic</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>4.1.2</version>
    </dependency>
  </dependencies>
</project>
