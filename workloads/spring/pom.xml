<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the jars of the test service. The tests compile its one class themselves. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>sidelight.tests</groupId>
  <artifactId>shop</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-web</artifactId>
      <version>3.5.16</version>
    </dependency>
  </dependencies>
</project>
