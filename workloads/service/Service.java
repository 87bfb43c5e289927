package service;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.web.embedded.tomcat.TomcatServletWebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.context.annotation.Bean;

/** A web shop with a database, a downstream and planted incidents. It records its own truth. Load keeps it busy. */
@SpringBootApplication
public class Service {
    public static void main(String[] args) {
        SpringApplication.run(Service.class, args);
    }

    @Bean
    WebServerFactoryCustomizer<TomcatServletWebServerFactory> keepBooks(Books books) {
        return factory -> factory.addEngineValves(books.new Clerk());
    }
}
